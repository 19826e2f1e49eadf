package kit

import "github.com/actor-namesrv/namesrv/messages"

// Split returns a call for each of the writes that c is made of. Only the owner may use them, and only with Answer.
// Once all have been answered, c gets the first refusal among them, or else Done.
func (c *Call) Split(writes []messages.Request) []*Call {
	var result messages.Reply = &messages.Done{}
	unanswered := len(writes)
	if unanswered == 0 {
		c.Answer(result)
	}
	respond := func(reply messages.Reply) {
		if _, hasFailed := result.(*messages.Error); !hasFailed {
			result = reply
		}
		unanswered--
		if unanswered == 0 {
			c.Answer(result)
		}
	}
	parts := make([]*Call, len(writes))
	for i, write := range writes {
		parts[i] = &Call{
			Request: write, Caller: c.Caller, AccessKey: c.AccessKey, Since: c.Since, Respond: respond,
			owner: c.owner, declaration: c.declaration, isPart: true,
		}
	}
	return parts
}
