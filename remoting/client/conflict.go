package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// firstVersionWithMembers is RocketMQ 5.0.0. An earlier server never answers [messages.GetMembers].
const firstVersionWithMembers = 413

// rival is another broker that a server has in our broker's place. It may have our own address.
type rival struct {
	addr    string
	version *messages.DataVersion // It is nil if the server does not say.
}

// outranks reports whether the rival's claim is the better one. All registrations and servers must get the same
// result, so it depends only on what the two brokers have sent.
func (v *rival) outranks(broker *messages.RegisterBroker) bool {
	return v.version != nil && cmp.Or(
		cmp.Compare(v.version.StateVersion, broker.Version.StateVersion),
		cmp.Compare(v.version.Timestamp, broker.Version.Timestamp),
		cmp.Compare(v.addr, broker.Addr),
	) > 0
}

// conflict returns an [ErrConflict] that says what the broker at addr has done with our broker's id.
func conflict(addr, deed string, broker *messages.RegisterBroker) error {
	return fmt.Errorf("%w: the broker at %s %s id %d of %s", ErrConflict, addr, deed, broker.ID, broker.Group)
}

// giveWay returns an [ErrConflict] if a broker with a better claim has taken our place. Registering would then
// only start a tug of war, in which the group's master changes every few seconds.
func (r *registrar) giveWay(ctx context.Context, conn *connection, broker *messages.RegisterBroker) error {
	// A first claim to an id always goes ahead. Its holder may be dead, and the server would not know that yet.
	if r.accepted == nil || r.accepted.ID != broker.ID {
		r.givesWayTo, r.warnsUntil = nil, time.Time{}
		return nil
	}
	other, err := r.findRival(ctx, conn, broker)
	if err != nil {
		return err
	}
	r.givesWayTo = nil
	switch {
	case other == nil:
	case other.outranks(broker):
		r.givesWayTo = other
		return conflict(other.addr, "has a later claim to", broker)
	case conn == r.acceptedOn: // It has registered since we did, so it is no leftover in a restarted server.
		r.warning = conflict(other.addr, "has lately taken", broker)
		r.warnsUntil = time.Now().Add(2 * heartbeatsPerRegistration * heartbeatInterval(broker))
	}
	return nil
}

// findRival returns nil if the broker's place is vacant, or its own.
func (r *registrar) findRival(ctx context.Context, conn *connection, broker *messages.RegisterBroker) (*rival, error) {
	own, err := r.heartbeat(ctx, broker)
	if err != nil {
		return nil, err
	}
	// On a new connection, a strange version at our address may be a leftover, which our heartbeats would keep alive.
	ownTimes := []int64{broker.Version.Timestamp, r.accepted.Version.Timestamp}
	if conn == r.acceptedOn && own.Stored != nil && !slices.Contains(ownTimes, own.Stored.Timestamp) {
		return &rival{addr: broker.Addr, version: own.Stored}, nil
	}
	addr, err := r.otherHolder(ctx, broker)
	if err != nil || addr == "" {
		return nil, err
	}
	// Asking for a broker's version renews it. So ask only once, or a dead rival would never time out.
	if r.givesWayTo != nil && r.givesWayTo.addr == addr {
		return r.givesWayTo, nil
	}
	status, err := r.client.QueryDataVersion(ctx, &messages.QueryDataVersion{
		Cluster: broker.Cluster, Group: broker.Group, Addr: addr,
	})
	if err != nil {
		return nil, err
	}
	return &rival{addr: addr, version: status.Stored}, nil
}

// otherHolder returns the address that has the broker's id, or "" if that is none or the broker's own. The server
// must have answered some request before, so that its release is known.
func (r *registrar) otherHolder(ctx context.Context, broker *messages.RegisterBroker) (string, error) {
	var request messages.Request = &messages.GetMembers{Cluster: broker.Cluster, Group: broker.Group}
	if r.client.current.Load().serverVersion.Load() < firstVersionWithMembers {
		request = &messages.GetClusters{}
	}
	reply, err := r.client.Ask(ctx, request)
	var members []messages.Member
	switch reply := reply.(type) {
	case *messages.Members:
		members = reply.Members
	case *messages.Clusters:
		members = groupIn(reply.Groups, broker.Group).Members
	}
	for _, m := range members {
		if m.ID == broker.ID && m.Addr != broker.Addr {
			return m.Addr, nil
		}
	}
	if _, isRefusal := errors.AsType[*messages.Error](err); isRefusal { // That must not keep the broker out.
		return "", nil
	}
	return "", err
}

// groupIn returns a group without members if there is none of that name.
func groupIn(groups []messages.Group, name string) messages.Group {
	for _, g := range groups {
		if g.Name == name {
			return g
		}
	}
	return messages.Group{Name: name}
}

var lastClaimTime atomic.Int64

// claimTime returns the time now, in milliseconds. No two calls get the same, since only the time tells two
// registrations of one address apart.
func claimTime() int64 {
	for {
		last := lastClaimTime.Load()
		next := max(time.Now().UnixMilli(), last+1)
		if lastClaimTime.CompareAndSwap(last, next) {
			return next
		}
	}
}
