package messages

import (
	"context"
	"strings"
	"time"
)

var brokerRequests = []Declaration{
	write[RegisterBroker, Registered](RoleBroker, OwnerRoutes).registers(),
	write[UnregisterBroker, Done](RoleBroker, OwnerRoutes),
	write[Heartbeat, Done](RoleBroker, OwnerRoutes),
	write[QueryDataVersion, VersionStatus](RoleBroker, OwnerRoutes),
}

// MasterID is the id of a group's master.
const MasterID int64 = 0

// DefaultBrokerTimeout is how long a broker that names no timeout may be silent.
const DefaultBrokerTimeout = 120 * time.Second

// DataVersion identifies one state of a broker's topic table.
type DataVersion struct {
	Counter      int64 `json:"counter"`
	StateVersion int64 `json:"stateVersion"` // It rises at each failover. The greater one wins an id.
	Timestamp    int64 `json:"timestamp"`
}

// Broker is one registered process. Its cluster and address identify it.
type Broker struct {
	Cluster string        `json:"cluster"`
	Group   string        `json:"group"` // It is RocketMQ's brokerName.
	ID      int64         `json:"id"`
	Addr    string        `json:"addr"`
	HAAddr  string        `json:"haAddr"`
	Version DataVersion   `json:"dataVersion"`
	Timeout time.Duration `json:"timeoutNanos"`
	// Provisional marks a broker that has not yet registered in full, and is known
	// from a snapshot or from a peer that does not hear it now.
	Provisional bool `json:"provisional"`
	// Via is the peer that hears a second-hand broker, which this server does not.
	Via string `json:"via,omitempty" msgpack:",omitempty"`
}

// Reason says why a broker was removed.
type Reason string

// The reasons for a removal.
const (
	ReasonUnregistered Reason = "unregistered" // It sent UnregisterBroker.
	ReasonDisconnected Reason = "disconnected" // Its connection closed, or its actor stopped.
	ReasonTimeout      Reason = "timeout"      // It was silent for its timeout.
	ReasonReplaced     Reason = "replaced"     // Another broker took its place.
	ReasonStale        Reason = "stale"        // It claimed an id held with a greater state version.
	ReasonMoved        Reason = "moved"        // It registered in another group.
	ReasonWithdrawn    Reason = "withdrawn"    // It was not heard here, and no peer hears it any more.
)

// Departure is a broker's removal.
type Departure struct {
	Broker Broker `json:"broker"`
	Reason Reason `json:"reason"`
}

// ActingMaster says whether a group's lowest slave stands in for a lost master.
type ActingMaster int

// The values of [RegisterBroker.ActingMaster].
const (
	ActingMasterUnknown ActingMaster = iota // Brokers before 5.0 send this. A slave's topics then never count.
	ActingMasterOff
	ActingMasterOn
)

// TopicConfig is a topic as a broker declares it. A producer can send to it only if it has
// WriteQueues, and [PermWrite] in Perm. A consumer likewise needs ReadQueues and [PermRead].
type TopicConfig struct {
	Name        string
	ReadQueues  int32
	WriteQueues int32
	Perm        int32
	SysFlag     int32
}

// RegisterBroker adds or renews a broker and its topics (code 103). The reply
// is [*Registered]. A broker's first registration must not have exactly one
// topic, because that is the form of an incremental update.
//
// An actor that sends this with Request owns the broker, which is removed when
// the actor stops. Like any broker it is also removed when silent for Timeout.
type RegisterBroker struct {
	isRequest
	Cluster       string
	Group         string
	ID            int64
	Addr          string
	HAAddr        string
	Zone          string
	Timeout       time.Duration // Zero means DefaultBrokerTimeout.
	ActingMaster  ActingMaster
	Version       DataVersion
	Topics        []TopicConfig
	Mappings      []Mapping
	FilterServers []string
}

// Registered answers [RegisterBroker].
type Registered struct {
	isReply
	MasterAddr   string            // It is set for a slave whose master is registered.
	MasterHAAddr string            // It is set with MasterAddr.
	OrderConfs   map[string]string // It is the OrderNamespace, or nil if that is absent or switched off.
}

// UnregisterBroker removes the broker at an address, if there is one (code
// 104). The reply is [*Done].
type UnregisterBroker struct {
	isRequest
	Cluster string
	Group   string
	ID      int64
	Addr    string
}

// Heartbeat renews a broker, if it is known (code 904). The reply is [*Done]
// either way, so it does not show that the server has forgotten the broker.
// [QueryDataVersion] can, and Register in package remoting/client uses that to
// keep a broker registered.
type Heartbeat struct {
	isRequest
	Cluster string
	Group   string // It is unused here, but Java's name server requires it.
	Addr    string
	// ForRefusal is set by the server itself, on a heartbeat that stands for a registration which it
	// has refused. Request 904 has no such field.
	ForRefusal bool `json:"-" msgpack:",omitempty"`
}

// QueryDataVersion is a heartbeat that also asks whether the broker must
// register again (code 322). The reply is [*VersionStatus].
type QueryDataVersion struct {
	isRequest
	Cluster string
	Group   string // It is unused here, but Java's name server requires it.
	Addr    string
	Version DataVersion
}

// VersionStatus answers [QueryDataVersion].
type VersionStatus struct {
	isReply
	Changed bool
	Stored  *DataVersion // It is nil for an unknown broker.
}

// LowestIDChanged tells a broker that its group has a new lowest id (code
// 905). With the setting notifyMinBrokerIdChanged, it is sent unasked to the
// actor that owns the broker, or else to the broker's address.
type LowestIDChanged struct {
	isReply
	To          string // It is the address of the broker that gets the notice.
	LowestID    int64
	LowestAddr  string
	HAAddr      string // It is set when the lowest id joined.
	OfflineAddr string // It is set when the lowest id left.
}

// RegisterBroker sends [RegisterBroker].
func (api API) RegisterBroker(ctx context.Context, request *RegisterBroker) (*Registered, error) {
	return ask[*Registered](ctx, api, request)
}

// UnregisterBroker sends [UnregisterBroker].
func (api API) UnregisterBroker(ctx context.Context, request *UnregisterBroker) error {
	return api.do(ctx, request)
}

// Heartbeat sends [Heartbeat]. It returns nil even if the server has forgotten
// the broker; use [API.QueryDataVersion] to learn that.
func (api API) Heartbeat(ctx context.Context, request *Heartbeat) error { return api.do(ctx, request) }

// QueryDataVersion sends [QueryDataVersion].
func (api API) QueryDataVersion(ctx context.Context, request *QueryDataVersion) (*VersionStatus, error) {
	return ask[*VersionStatus](ctx, api, request)
}

var withoutBrackets = strings.NewReplacer("[", "", "]", "")

// IsSameAddr compares brokers' addresses. It is for this module's own use. RocketMQ writes an IPv6
// host with or without brackets, and HAProxy cannot have those in a server's name.
func IsSameAddr(a, b string) bool { return withoutBrackets.Replace(a) == withoutBrackets.Replace(b) }
