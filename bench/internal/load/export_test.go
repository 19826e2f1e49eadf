package load

import "context"

// These give the tests in package load_test, which may import the servers, what they need of the insides.

func (t *Target) LearnRoutes(ctx context.Context) error { return t.learnRoutes(ctx) }

func (t *Target) CheckReply(topic int, body string) error {
	return t.checkReply(reply{topic, []byte(body)})
}

func IsNoTopic(err error) bool { return isRefusal(err, codeNoTopic) }
