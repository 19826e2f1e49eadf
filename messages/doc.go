// Package messages has the name server's requests, replies, events, errors and settings, as
// plain data. A host needs few of its names, and can start from these:
//
//   - [DefaultSettings] returns the [Settings] to start a server with.
//   - [API] has the requests as methods. The embedded server and both clients offer it.
//   - [RegisterBroker], [Heartbeat] and [GetRoute] are about routes, and [PutKV] and [GetKV] about KV.
//   - [Watch] follows changes, as a series of [Event] values.
//   - [GetControllerStatus] and [DesignateMaster] are for the controller.
//   - [GetHealth] says what is wrong with a server.
//   - [Code] lists the kinds of error, such as [ErrNoTopic], to test for with [errors.Is].
//
// Requests and replies travel as pointers. Every request is answered with the reply that its
// comment names, or with an [*Error]. A sender must not change a request until it is answered.
// After that the server holds no reference to it. A reply belongs to its receiver.
//
// A group is a master and its slaves, which RocketMQ calls a brokerName. A "code" in a comment is
// the request's number in RocketMQ's protocol.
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
