package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func restoreController(ctx context.Context, c *controllers, args []string) error {
	groups, err := persistence.ReadControllerExport(args[0])
	if err != nil {
		return err
	}
	leader, err := c.findLeader(ctx)
	if err != nil {
		return err
	}
	connect := func() (*client.Client, error) { return client.New(leader, c.config) }
	lasting, err := connect()
	if err != nil {
		return err
	}
	defer lasting.Close()
	if _, err = lasting.Ask(ctx, &messages.ImportGroups{Groups: groups}); err == nil {
		c.cmd.Printf("restored %d groups\n", len(groups))
	}
	if !errors.Is(err, messages.ErrUnsupported) {
		return err
	}
	if err := refillJavas(ctx, lasting.API, connect, groups); err != nil {
		return err
	}
	c.cmd.Printf("restored %d groups\nNow kill all of this controller's nodes at once, and leave this command running until then: "+
		"it poses as the masters, and Java would depose them when it ends.\n", len(groups))
	for range time.Tick(200 * time.Millisecond) {
		if _, err := lasting.GetControllerMeta(ctx); errors.Is(err, client.ErrUnavailable) {
			break
		}
	}
	c.cmd.Println("The controller has stopped. Start it where the brokers reach it.")
	return nil
}

// refillJavas takes Java's controller to a state with ordinary requests.
func refillJavas(ctx context.Context, lasting messages.API, connect func() (*client.Client, error), groups []messages.SyncState) error {
	var names []string
	for _, g := range groups {
		names = append(names, g.Name)
	}
	held, err := lasting.ListSyncStates(ctx, names...)
	if err != nil {
		return err
	}
	if len(held.Groups) > 0 {
		return fmt.Errorf("the controller has the group %s already; restore needs an empty one", held.Groups[0].Name)
	}
	const advice = "begin again with an empty controller, which no broker can reach"
	for _, g := range groups {
		if err := (&refill{want: g, lasting: lasting, connect: connect}).run(ctx); err != nil {
			return fmt.Errorf("%s: %w; %s", g.Name, err, advice)
		}
	}
	if held, err = lasting.ListSyncStates(ctx, names...); err != nil {
		return err
	}
	for _, want := range groups {
		if !slices.ContainsFunc(held.Groups, func(got messages.SyncState) bool { return isRestored(got, want) }) {
			return fmt.Errorf("%s has not come out as in the file; %s", want.Name, advice)
		}
	}
	return nil
}

func isRestored(got, want messages.SyncState) bool {
	return got.Name == want.Name && got.MasterID == want.MasterID && got.MasterEpoch == want.MasterEpoch && got.SetEpoch >= want.SetEpoch &&
		slices.Equal(got.Set, slices.Sorted(slices.Values(want.Set))) && (len(got.Members) == len(want.Members) || want.MasterEpoch == 0)
}

// refill restores one group. It remembers its first error, and does nothing after it.
type refill struct {
	want    messages.SyncState
	lasting messages.API // The master is alive on it.
	connect func() (*client.Client, error)
	passing []*client.Client // One for each of the others, since Java takes a close for one death.

	now messages.SyncState
	err error
}

// send takes "no master" for success, since that is how an epoch is raised.
func (r *refill) send(ctx context.Context, via messages.API, request messages.Request) {
	if r.err != nil {
		return
	}
	if _, r.err = via.Ask(ctx, request); r.err == nil || errors.Is(r.err, messages.ErrNoMaster) {
		var state *messages.SyncState
		if state, r.err = r.lasting.GetSyncState(ctx, r.want.Name); r.err == nil {
			r.now = *state
		}
	}
}

// addrOf gives the ids that are no member's an address where no broker listens.
func (r *refill) addrOf(id int64) string { return cmp.Or(r.want.Member(id).Addr, "127.0.0.1:1") }

func (r *refill) run(ctx context.Context) error {
	g := r.want
	end, gone := g.NextID, []int64(nil)
	if g.MasterEpoch > 0 {
		end = max(end, 3) // It takes two ids to change a set.
	}
	for id := int64(1); id < end && r.err == nil; id++ { // Java counts the claims for its next id.
		r.send(ctx, r.lasting, &messages.ClaimID{Cluster: g.Cluster, Group: g.Name, ID: id, CheckCode: r.addrOf(id) + ";0"})
		if g.Member(id).ID == 0 && g.MasterEpoch > 0 { // To clean a group that has no set, Java drops it.
			gone = append(gone, id)
		}
	}
	if g.MasterEpoch > 0 {
		r.raiseEpochs(ctx)
	}
	for _, c := range r.passing {
		c.Close()
	}
	for tries := 50; len(gone) > 0 && r.err == nil; tries-- {
		if r.send(ctx, r.lasting, &messages.CleanGroup{Cluster: g.Cluster, Group: g.Name, IDs: gone}); !errors.Is(r.err, messages.ErrCannotClean) || tries == 0 {
			break
		}
		r.err = nil
		time.Sleep(100 * time.Millisecond) // It has yet to see the close.
	}
	return r.err
}

func (r *refill) raiseEpochs(ctx context.Context) {
	g := r.want
	master, epoch := g.MasterID, g.MasterEpoch
	if master == 0 { // It is deposed last.
		master, epoch = g.Set[0], epoch-1
	}
	other := int64(1)
	if master == other {
		other++
	}
	first := master
	if epoch == 2 { // A master that is elected again keeps its epoch.
		first = other
	}
	alterSet := func(set ...int64) {
		r.send(ctx, r.lasting, &messages.AlterSyncSet{Group: g.Name, MasterID: r.now.MasterID, MasterEpoch: r.now.MasterEpoch, Set: set, SetEpoch: r.now.SetEpoch})
	}

	r.send(ctx, r.lasting, &messages.ElectMaster{Cluster: g.Cluster, Group: g.Name, ID: first})
	for r.now.MasterEpoch < epoch-1 && r.err == nil {
		r.send(ctx, r.lasting, &messages.ElectMaster{Cluster: g.Cluster, Group: g.Name, ID: messages.AnyID})
	}
	r.revive(ctx, slices.Concat([]int64{first, master, other}, g.Set))
	if first != master {
		alterSet(first, master)
	}
	r.send(ctx, r.lasting, &messages.DesignateMaster{Cluster: g.Cluster, Group: g.Name, ID: master})

	set := slices.Compact(slices.Sorted(slices.Values(g.Set)))
	for r.err == nil && (!slices.Equal(r.now.Set, set) || r.now.SetEpoch < g.SetEpoch) {
		switch {
		case !slices.Equal(r.now.Set, set):
			alterSet(set...)
		case len(set) > 1:
			alterSet(master)
		default:
			alterSet(master, other)
		}
	}
	if g.MasterID == 0 {
		r.send(ctx, r.lasting, &messages.DesignateMaster{Cluster: g.Cluster, Group: g.Name, ID: messages.AnyID})
	}
}

func (r *refill) revive(ctx context.Context, ids []int64) {
	for i, id := range ids {
		if slices.Contains(ids[:i], id) || r.err != nil {
			continue
		}
		via := r.lasting
		if id != r.want.MasterID {
			var c *client.Client
			if c, r.err = r.connect(); r.err != nil {
				return
			}
			via, r.passing = c.API, append(r.passing, c)
		}
		r.send(ctx, via, &messages.ControllerHeartbeat{Cluster: r.want.Cluster, Group: r.want.Name, Addr: r.addrOf(id), ID: id, Timeout: 24 * time.Hour})
	}
}
