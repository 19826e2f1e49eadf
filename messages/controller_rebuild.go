package messages

// RebuildGroup makes a group's state anew from what its brokers report (code 21915). With
// it an operator says that the members which do not report need not be waited for. The
// reply is [*Rebuilt], or [ErrBusy] while a running master may be yet to show itself. Java's
// controller has no such request.
type RebuildGroup struct {
	isRequest
	Group  string `json:"group"`
	DryRun bool   `json:"dryRun"` // The reply says what would be done, and nothing changes.
	// Unclean allows the rebuild to take in a broker that the group has gone on without.
	// That broker or the others then drop the messages in which their logs differ.
	Unclean bool `json:"unclean"`
	// Registered is needed only if the group's brokers do not register with the name
	// server that the leader runs in.
	Registered RegisteredMaster `json:"registered"`
}

// RegisteredMaster is the broker that a name server has as a group's id 0. It is zero for none.
type RegisteredMaster struct {
	Addr  string `json:"addr"`
	Epoch int64  `json:"epoch"` // A master registers with its epoch as its state version.
}

// Rebuilt answers [RebuildGroup].
type Rebuilt struct {
	isReply
	Brokers []BrokerReport `json:"brokers"`
	// Group is the new state. If that is unconfirmed, its Obstacle says what it waits for.
	Group SyncState `json:"group"`
}

// BrokerReport is what the controller has heard from one broker of a group.
type BrokerReport struct {
	ID    int64       `json:"id"`
	Addr  string      `json:"addr"`
	State BrokerState `json:"state"`
	// These give the end of its log, as of its last heartbeat. Both are -1 if it has sent none.
	Epoch     int32 `json:"epoch"`
	MaxOffset int64 `json:"maxOffset"`
	// WasLeftOut says that the group has gone on without this broker as a member.
	WasLeftOut bool `json:"wasLeftOut,omitempty"`
}

// BrokerState is how a broker looks to the controller.
type BrokerState string

// The states.
const (
	BrokerMaster   BrokerState = "master"   // It runs as the master.
	BrokerAlive    BrokerState = "alive"    // It sends heartbeats.
	BrokerStarting BrokerState = "starting" // It has tried to register, and has sent no heartbeat since.
	BrokerAbsent   BrokerState = "absent"
)
