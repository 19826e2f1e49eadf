package messages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// GetControllerMeta asks any node who the leader is (code 1005). The reply is
// [*ControllerMeta].
type GetControllerMeta struct{ isRequest }

// ControllerMeta answers [GetControllerMeta].
type ControllerMeta struct {
	isReply
	Name     string           `json:"name"` // All nodes have the same one.
	IsLeader bool             `json:"isLeader"`
	Leader   ControllerNode   `json:"leader"` // It is zero if there is none.
	Nodes    []ControllerNode `json:"nodes"`
}

// ControllerNode is one of a controller's servers.
type ControllerNode struct {
	ID   string `json:"id"`
	Addr string `json:"addr"` // Brokers dial it.
}

// GetControllerStatus asks any node about itself, the groups and the elections (code 21907). Only the
// leader knows whether a group could fail over, so another node asks it for the groups. The reply is
// [*ControllerStatus]. Java's controller has no such request.
type GetControllerStatus struct {
	isRequest
	Brief bool // It leaves out the groups and the elections.
	Own   bool // The node gives its own state of the groups, and asks no leader.
}

// ControllerStatus answers [GetControllerStatus].
type ControllerStatus struct {
	ControllerMeta
	// Self is this node's id. A node that takes its list from peers has none until it has found itself there.
	Self     string      `json:"self"`
	Instance string      `json:"instance"` // It is new at each start.
	Raft     *RaftStatus `json:"raft"`     // It is nil while no port serves the controller.
	// Absent has the addresses of the nodes that do not answer this one, or cannot write.
	Absent []string `json:"absent,omitempty"`
	// HasLeadersGroups says that this node, which does not lead, has Groups, Elections and Totals from the leader.
	HasLeadersGroups bool `json:"hasLeadersGroups,omitempty"`
	// Groups also has those that only a broker's heartbeat names. They are stale.
	Groups    []SyncState               `json:"groups"`
	Elections []Election                `json:"elections"` // It has the last 100, and the newest comes first.
	Totals    map[ElectionReason]uint64 `json:"totals"`    // It counts all elections.
}

// ErrNodeNotInList is the error about a node that has yet to find its own address among its peers. It
// is for this module's own use.
var ErrNodeNotInList = errors.New("it has not found itself in peers, which must list it at an address that it reaches")

// CheckSender returns an error unless the status comes from that node. Servers that change from Java's keys to
// peers one at a time have different ids for a node, but the same address.
func (s *ControllerStatus) CheckSender(node ControllerNode) error {
	switch {
	case s.Self == "":
		return ErrNodeNotInList
	case s.Self != node.ID && !slices.Contains(s.Nodes, ControllerNode{s.Self, node.Addr}):
		return fmt.Errorf("it is the node %q, and not %q", s.Self, node.ID)
	}
	return nil
}

// Election is a change of a group's master.
type Election struct {
	Time        time.Time      `json:"time"`
	Group       string         `json:"group"`
	Reason      ElectionReason `json:"reason"`
	FormerID    int64          `json:"formerId"` // It is zero if there was no master.
	MasterID    int64          `json:"masterId"` // It is zero if there is none now.
	MasterEpoch int32          `json:"masterEpoch"`
	Unclean     bool           `json:"unclean"` // The winner may lack messages that another member has.
}

// ElectionReason is why an election was held.
type ElectionReason string

// The reasons.
const (
	ElectionFirst        ElectionReason = "first"        // The group had never had a master.
	ElectionTimeout      ElectionReason = "timeout"      // The master was silent.
	ElectionDisconnected ElectionReason = "disconnected" // Its connection closed.
	ElectionRestarted    ElectionReason = "restarted"    // It registered again.
	ElectionStopped      ElectionReason = "stopped"      // It unregistered, and a slave has its whole log.
	ElectionVacant       ElectionReason = "vacant"       // A group without a live master got a candidate.
	ElectionRequested    ElectionReason = "requested"    // A broker asked.
	ElectionDesignated   ElectionReason = "designated"   // An operator named the winner.
	ElectionRebuilt      ElectionReason = "rebuilt"      // The brokers' logs decided, since the state was too old to.
)

// GetControllerMeta sends [GetControllerMeta].
func (api API) GetControllerMeta(ctx context.Context) (*ControllerMeta, error) {
	return ask[*ControllerMeta](ctx, api, &GetControllerMeta{})
}

// GetControllerStatus sends [GetControllerStatus].
func (api API) GetControllerStatus(ctx context.Context) (*ControllerStatus, error) {
	return ask[*ControllerStatus](ctx, api, &GetControllerStatus{})
}
