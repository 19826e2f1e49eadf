// Package messages is the name server's vocabulary: its requests, replies,
// events, errors and settings, as plain data.
//
// Requests and replies travel as pointers. Every request is answered with the
// reply that its comment names, or with an [*Error]. A sender must leave a
// request alone until it is answered; after that the server holds no reference
// to it. A reply belongs to its receiver.
package messages

// Message is a [Request] or a [Reply].
type Message interface {
	// IgnoreDeadLetterLogging keeps payloads, such as KV values, out of
	// protoactor's dead letter log.
	IgnoreDeadLetterLogging()
}

// Request is a message that a name server accepts.
type Request interface {
	Message
	request()
}

// Reply is a message that a name server sends.
type Reply interface {
	Message
	reply()
}

type isRequest struct{}

func (*isRequest) request()                 {}
func (*isRequest) IgnoreDeadLetterLogging() {}

type isReply struct{}

func (*isReply) reply()                   {}
func (*isReply) IgnoreDeadLetterLogging() {}

// Done answers a request that has nothing to return.
type Done struct{ isReply }
