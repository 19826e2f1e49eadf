package messages

import (
	"context"
	"iter"
)

// A reader may send these, since all that they write to is the list of watches.
var watchRequests = []Declaration{
	write[Watch, Event](RoleRead, OwnerWatches),
	write[Ack, Done](RoleRead, OwnerWatches),
	write[Unwatch, Done](RoleRead, OwnerWatches),
}

// WatchWindow is how many events a subscriber may leave unacknowledged. It may
// leave fewer if they are changes that hold over 16 MiB between them.
const WatchWindow = 256

// Subject is what a [Watch] follows.
type Subject string

// The subjects.
const (
	SubjectBrokers Subject = "brokers"
	SubjectTopics  Subject = "topics"
	SubjectKV      Subject = "kv"
	// SubjectLookups is for caches of [GetRoute]. A change lists the StaleTopics,
	// whose lookups may now be answered differently for any reason. A state says
	// that of every topic.
	SubjectLookups Subject = "lookups"
	// SubjectTables is for peers. Each event has a Delta of the routing tables, which may span
	// many revisions. The next follows its acknowledgement, so such a watch never lags.
	SubjectTables Subject = "tables"
)

// Watch subscribes its sender, which must be an actor and not a future. Plain Go code calls
// [API.Watch] instead. The reply is an [*Event] with the current state, and another follows for every
// change, until the sender stops or sends [Unwatch], or an [*Error] such as [ErrStopped] ends the
// watch. An equal Watch from the same actor, as after its restart, replaces the earlier one.
//
// Answer each event with its [Event.Ack]. An actor that has acknowledged nothing after 10 s is
// named in a warning. A subscriber gets [EventLagged] if it leaves [WatchWindow] events, or changes
// of over 16 MiB, unacknowledged. Every subscriber gets it if the server's own backlog reaches
// 4,096 changes.
//
// An event lists the queues of each distinct route, which takes more memory than the server's
// tables do: about 100 MB for 10,000 different routes on 300 groups, shared by all subscribers.
// Peer.LazyRoutes in package actors avoids that.
type Watch struct {
	isRequest
	Subject   Subject
	Topics    []string // It is for SubjectTopics and SubjectLookups. An empty list means all topics.
	Namespace string   // It is for SubjectKV.
}

// Ack acknowledges a watch's events up to a revision. It has no reply.
type Ack struct {
	isRequest
	Watch    uint64
	Revision uint64
}

// Unwatch ends a watch. The reply is [*Done], and no event follows it.
type Unwatch struct {
	isRequest
	Watch uint64
}

// Follow carries a call of [API.Watch] to the API's function. It is for this module's own use,
// is not sent to a server, and has no [Declaration]. The function passes each event to Yield, and
// replies [*Done] once that returns false.
type Follow struct {
	isRequest
	Watch *Watch
	Yield func(*Event) bool
}

// Watch is [Watch] for plain Go code. It yields events until the loop ends, and
// acknowledges each when the loop's body is done with it. An error, such as that
// of ctx, is the last thing that it yields.
//
// Over a network, it fails only if it cannot start or is refused. When it loses its
// server later, it yields an [EventLagged] and tries again until it can yield an
// [EventState]. That may come from another server, whose revisions are its own. The
// attempts are at most 2 s apart. The TCP client notices a silent server within 5 s plus
// its timeout, and the gateway's client within 15 s.
func (api API) Watch(ctx context.Context, request *Watch) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		if request == nil {
			yield(nil, ErrUnsupported.With("a nil *messages.Watch is not a request"))
			return
		}
		follow := &Follow{Watch: request, Yield: func(e *Event) bool { return yield(e, nil) }}
		if err := api.do(ctx, follow); err != nil {
			yield(nil, err)
		}
	}
}

// EventKind says how to apply an [Event].
type EventKind string

// The kinds of event.
const (
	// EventState replaces all that the subscriber knows.
	EventState EventKind = "state"
	// EventChange amends it: apply the removals, then the rest.
	EventChange EventKind = "change"
	// EventLagged says that the subscriber fell behind and changes were
	// dropped. An EventState follows its acknowledgement.
	EventLagged EventKind = "lagged"
)

// Event is one step of a [Watch]. Subscribers share its slices and maps, so
// they must not write to them; the server's tables are separate copies.
type Event struct {
	isReply
	Watch   uint64    `json:"-"` // It identifies the watch.
	Subject Subject   `json:"subject"`
	Kind    EventKind `json:"kind"`
	// Revision counts the owner's changes since the server started. Brokers and
	// topics share one count; KV and lookups each have another.
	Revision uint64 `json:"revision"`
	// Previous is the Revision of this watch's last event. The revisions
	// between the two did not concern the watch.
	Previous uint64 `json:"previous"`

	Brokers  []Broker    `json:"brokers,omitempty"` // They are new or changed.
	Departed []Departure `json:"departed,omitempty"`

	Routes        []SharedRoute `json:"routes,omitempty"` // They are new or changed.
	RemovedTopics []string      `json:"removedTopics,omitempty"`

	Namespace   string            `json:"namespace,omitempty"`
	Values      map[string]string `json:"values,omitempty"` // They are new or changed.
	RemovedKeys []string          `json:"removedKeys,omitempty"`

	StaleTopics []string `json:"staleTopics,omitempty" msgpack:",omitempty"`

	Delta []byte `json:"delta,omitempty" msgpack:",omitempty"` // It is for Mirror in package actors/routing.
}

// Ack returns the message that acknowledges e and all events before it.
func (e *Event) Ack() *Ack { return &Ack{Watch: e.Watch, Revision: e.Revision} }

// SharedRoute is the route of one or more topics. It shows drains, but acting
// masters, zones and order configuration are applied only to lookups.
type SharedRoute struct {
	Topics []string `json:"topics"`
	Route  Route    `json:"route"`
}
