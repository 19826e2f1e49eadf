package kit

import (
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// Event is what an owner emits, once, for each change to its state. A write that has
// changed nothing emits none. Each owner's event is a type of its own, which embeds
// [Changes] and adds the new state.
type Event interface {
	messages.Message
	// Described returns what the log and the audit trail say of the event.
	Described() []messages.Change
}

// Changes is the part that all events have.
type Changes []messages.Change

// Described implements [Event].
func (c Changes) Described() []messages.Change { return c }

// IgnoreDeadLetterLogging keeps the event out of protoactor's log.
func (Changes) IgnoreDeadLetterLogging() {}

// AddCall adds the change that a call has made, if its request describes one.
func (c *Changes) AddCall(call *Call, reply messages.Reply) {
	if change, ok := messages.ChangeOf(call.Request, reply); ok {
		change.Caller, change.AccessKey = call.Caller, call.AccessKey
		*c = append(*c, change)
	}
}

// Listen adds a listener, before the family starts. It is given every event, on the
// goroutine of the owner, so it must not block.
func (f *Family) Listen(listener func(Event)) { f.listeners = append(f.listeners, listener) }

// Emit logs a change that has been published, and passes it to the listeners.
func (f *Family) Emit(event Event) {
	defer f.callListeners(event) // The change has happened, even if the host's logger panics.
	f.logChanges(event)
}

// PublishAndEmit is Emit for a change that is only in memory, and so can still be dropped.
// It calls publish after the log has been written, so that a panic of the host's logger
// leaves no trace of the change.
func (f *Family) PublishAndEmit(publish func(), event Event) {
	f.logChanges(event)
	publish()
	f.callListeners(event)
}

func (f *Family) callListeners(event Event) {
	for _, listener := range f.listeners {
		listener(event)
	}
}

func (f *Family) logChanges(event Event) {
	for _, change := range event.Described() {
		var fields []zap.Field
		for _, attribute := range change.Attributes {
			fields = append(fields, zap.Any(attribute.Key, attribute.Value.Any()))
		}
		if change.Caller != "" {
			fields = append(fields, zap.String("caller", change.Caller))
		}
		if change.AccessKey != "" {
			fields = append(fields, zap.String("accessKey", change.AccessKey))
		}
		level := zap.InfoLevel
		if change.IsWarning {
			level = zap.WarnLevel
		}
		f.Log.Log(level, change.Message, fields...)
	}
}
