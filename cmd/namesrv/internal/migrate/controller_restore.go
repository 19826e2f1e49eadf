package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func restoreController(ctx context.Context, c *cli.Controllers, args []string) error {
	groups, err := persistence.ReadControllerExport(args[0])
	if err != nil {
		return err
	}
	leader, err := c.FindLeader(ctx)
	if err != nil {
		return err
	}
	connect := func() (*client.Client, error) { return client.New(leader, c.Config) }
	primary, err := connect()
	if err != nil {
		return err
	}
	defer primary.Close()
	_, err = primary.Ask(ctx, &messages.ImportGroups{Groups: groups})
	if err == nil {
		c.Cmd.Printf("restored %d groups\n", len(groups))
	}
	if errors.Is(err, messages.ErrNotLeader) {
		return errors.New("the controller has no leader yet; it gets one a moment after all its nodes have started")
	}
	if !errors.Is(err, messages.ErrUnsupported) {
		return err
	}
	if err := refillJavaController(ctx, primary.API, connect, groups); err != nil {
		return err
	}
	c.Cmd.Printf("restored %d groups\nNow kill all of this controller's nodes at once, "+
		"and leave this command running until then: "+
		"it poses as the masters, and Java would depose them when it ends.\n", len(groups))
	for range time.Tick(200 * time.Millisecond) {
		if _, err := primary.GetControllerMeta(ctx); errors.Is(err, client.ErrUnavailable) {
			break
		}
	}
	c.Cmd.Println("The controller has stopped. Start it where the brokers reach it.")
	return nil
}

// refillJavaController takes Java's controller to a state with ordinary requests.
func refillJavaController(
	ctx context.Context, primary messages.API, connect func() (*client.Client, error), groups []messages.SyncState,
) error {
	var names []string
	for _, g := range groups {
		names = append(names, g.Name)
	}
	held, err := primary.ListSyncStates(ctx, names...)
	if err != nil {
		return err
	}
	if len(held.Groups) > 0 {
		return fmt.Errorf("the controller has the group %s already; restore needs an empty one", held.Groups[0].Name)
	}
	const advice = "begin again with an empty controller, which no broker can reach"
	for _, g := range groups {
		if err := (&refill{want: g, primary: primary, connect: connect}).run(ctx); err != nil {
			return fmt.Errorf("%s: %w; %s", g.Name, err, advice)
		}
	}
	if held, err = primary.ListSyncStates(ctx, names...); err != nil {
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
	hasMaster := got.MasterID == want.MasterID && got.MasterEpoch == want.MasterEpoch
	hasSet := got.SetEpoch >= want.SetEpoch && slices.Equal(got.Set, slices.Sorted(slices.Values(want.Set)))
	hasMembers := len(got.Members) == len(want.Members) || want.MasterEpoch == 0
	return got.Name == want.Name && hasMaster && hasSet && hasMembers
}

// refill restores one group. It remembers its first error, and does nothing after it.
type refill struct {
	want    messages.SyncState
	primary messages.API // This connection stays open, and carries the master's heartbeat.
	connect func() (*client.Client, error)
	others  []*client.Client // Each other member gets its own, since Java takes a close for the death of one.

	now messages.SyncState // The controller's state after the last request.
	err error
}

// send takes "no master" for success, since that is how an epoch is raised.
func (r *refill) send(ctx context.Context, via messages.API, request messages.Request) {
	if r.err != nil {
		return
	}
	_, r.err = via.Ask(ctx, request)
	if r.err == nil || errors.Is(r.err, messages.ErrNoMaster) {
		var state *messages.SyncState
		state, r.err = r.primary.GetSyncState(ctx, r.want.Name)
		if r.err == nil {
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
		r.send(ctx, r.primary, &messages.ClaimID{
			Cluster: g.Cluster, Group: g.Name, ID: id, CheckCode: r.addrOf(id) + ";0",
		})
		if g.Member(id).ID == 0 && g.MasterEpoch > 0 { // To clean a group that has no set, Java drops it.
			gone = append(gone, id)
		}
	}
	if g.MasterEpoch > 0 {
		r.raiseEpochs(ctx)
	}
	for _, c := range r.others {
		c.Close()
	}
	for tries := 50; len(gone) > 0 && r.err == nil; tries-- {
		r.send(ctx, r.primary, &messages.CleanGroup{Cluster: g.Cluster, Group: g.Name, IDs: gone})
		if !errors.Is(r.err, messages.ErrCannotClean) || tries == 0 {
			break
		}
		r.err = nil
		time.Sleep(100 * time.Millisecond) // The controller has yet to see the close.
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
		r.send(ctx, r.primary, &messages.AlterSyncSet{
			Group: g.Name, MasterID: r.now.MasterID, MasterEpoch: r.now.MasterEpoch, Set: set, SetEpoch: r.now.SetEpoch,
		})
	}

	r.send(ctx, r.primary, &messages.ElectMaster{Cluster: g.Cluster, Group: g.Name, ID: first})
	for r.now.MasterEpoch < epoch-1 && r.err == nil {
		r.send(ctx, r.primary, &messages.ElectMaster{Cluster: g.Cluster, Group: g.Name, ID: messages.AnyID})
	}
	r.sendHeartbeats(ctx, slices.Concat([]int64{first, master, other}, g.Set))
	if first != master {
		alterSet(first, master)
	}
	r.send(ctx, r.primary, &messages.DesignateMaster{Cluster: g.Cluster, Group: g.Name, ID: master})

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
		r.send(ctx, r.primary, &messages.DesignateMaster{Cluster: g.Cluster, Group: g.Name, ID: messages.AnyID})
	}
}

// sendHeartbeats makes Java's controller take these members for alive.
func (r *refill) sendHeartbeats(ctx context.Context, ids []int64) {
	for i, id := range ids {
		if slices.Contains(ids[:i], id) || r.err != nil {
			continue
		}
		via := r.primary
		if id != r.want.MasterID {
			var c *client.Client
			if c, r.err = r.connect(); r.err != nil {
				return
			}
			via, r.others = c.API, append(r.others, c)
		}
		r.send(ctx, via, &messages.ControllerHeartbeat{
			Cluster: r.want.Cluster, Group: r.want.Name, Addr: r.addrOf(id), ID: id, Timeout: 24 * time.Hour,
		})
	}
}
