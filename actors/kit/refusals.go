package kit

import (
	"fmt"
	"reflect"

	"github.com/actor-namesrv/namesrv/messages"
)

// StoppedReply is the refusal once a stop has begun.
func StoppedReply() *messages.Error { return messages.ErrFailed.With(messages.ErrStopped.Error()) }

// ControllerIsOff refuses the requests of the one owner that is optional.
func ControllerIsOff() *messages.Error {
	return messages.ErrFailed.With("the controller is off; set enableControllerInNamesrv")
}

// Unhandled refuses a request that is declared, but that its owner has no rule for.
func Unhandled(request messages.Request) *messages.Error {
	return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request of this kind", request))
}

// NotARequest refuses a message that is not declared.
func NotARequest(message any) *messages.Error {
	if value := reflect.ValueOf(message); value.Kind() == reflect.Pointer && value.IsNil() {
		return messages.ErrUnsupported.With(fmt.Sprintf("a nil %T is not a request", message))
	}
	return messages.ErrUnsupported.With(
		fmt.Sprintf("%T is not a request; send a pointer to one of the requests in package messages", message))
}

// PanicReply answers a request that a panic cut short.
func PanicReply() *messages.Error {
	return messages.ErrFailed.With("internal error; the name server's log has the cause")
}
