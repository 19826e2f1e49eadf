package routing

import "github.com/actor-namesrv/namesrv/messages"

// administer carries out a change to topics that does not come from a registration.
func (t *Tables) administer(request messages.Request) messages.Reply {
	switch r := request.(type) {
	case *messages.RegisterTopic:
		t.registerTopic(r)
	case *messages.DeleteTopic:
		t.deleteTopic(r)
	case *messages.WipeWritePerm:
		return &messages.TopicCount{Count: t.wipeWritePerm(r.Group)}
	case *messages.AddWritePerm:
		return &messages.TopicCount{Count: t.addWritePerm(r.Group)}
	default:
		return unsupported(request)
	}
	return &messages.Done{}
}

func (t *Tables) registerTopic(r *messages.RegisterTopic) {
	for _, q := range r.Queues {
		if t.groups.get(q.Group) == nil {
			return
		}
	}
	e := t.editor()
	for _, q := range r.Queues {
		from, to := t.topics.get(r.Topic), queue{Queue: q}
		if current, ok := from.queueOf(q.Group); !ok || current != to {
			e.apply(r.Topic, edit{from: from, to: to})
		}
	}
}

func (t *Tables) deleteTopic(r *messages.DeleteTopic) {
	before := t.topics.get(r.Topic)
	if before == nil {
		return
	}
	e := t.editor()
	for _, handle := range before.queues {
		if q := handle.Value(); r.Cluster == "" || t.groups.get(q.Group).cluster == r.Cluster {
			e.apply(r.Topic, edit{t.topics.get(r.Topic), q, true})
		}
	}
}

func (t *Tables) wipeWritePerm(group string) int {
	return t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		q.Perm &^= messages.PermWrite
		return q, true
	})
}

func (t *Tables) addWritePerm(group string) int {
	return t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		q.Perm = messages.PermRead | messages.PermWrite
		return q, true
	})
}
