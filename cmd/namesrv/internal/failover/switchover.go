package failover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// clientsPollTime is a little more than the 30 s for which Java's and Go's clients keep a route.
	clientsPollTime = 35 * time.Second
	// registrationTime is how long a new master gets to appear in the routes. Without a notice it learns of its
	// role within 5 s.
	registrationTime = 30 * time.Second
	pollInterval     = 100 * time.Millisecond

	switchoverReason = "namesrv switchover; undrain if that is no longer running"
)

var errInterrupted = errors.New("interrupted; the master has not changed")

// switchover is one run of the command.
type switchover struct {
	*cli.Controllers
	group string

	to             int64
	wait           time.Duration
	readyTimeout   time.Duration
	force, noDrain bool
}

func newSwitchoverCommand() *cobra.Command {
	s := &switchover{}
	cmd := &cobra.Command{
		Use: "switchover GROUP", Short: "Make a slave its group's master, without failing a send",
		Args: cli.Arguments(1, 1),
		Long: `Make a slave its group's master, without failing a send.

It checks that the slave is in sync and has the topics. It then drains the group, waits until the clients
have asked for routes, elects the slave, and undrains. If other groups cannot take the traffic meanwhile,
it says what the switch will cost, and does nothing without --force.

List every name server with -n, unless they are peers.`,
	}
	flags := cmd.Flags()
	flags.Int64Var(&s.to, "to", 0, "the slave's `id` in controller status (default: the lowest that is ready)")
	flags.DurationVar(&s.wait, "wait", clientsPollTime, "how long the clients need to see a drain")
	flags.DurationVar(&s.readyTimeout, "readyTimeout", 90*time.Second,
		"how long the slave gets to catch up with its master's messages and topics")
	flags.BoolVar(&s.force, "force", false, "switch although sends may fail; it drains only if that helps")
	flags.BoolVar(&s.noDrain, "noDrain", false, "switch at once, since all clients use the group's one address")
	return cli.FleetCommand(cmd, func(ctx context.Context, c *cli.Controllers, args []string) error {
		switch {
		case s.to < 1 && flags.Changed("to"):
			return fmt.Errorf("--to is %d, but must be a member's number in `namesrv controller status`", s.to)
		case s.wait < 0 || s.readyTimeout < 0:
			return errors.New("--wait and --readyTimeout cannot be negative")
		}
		signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) // A closed terminal or pipe must not leave the group drained.
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
		defer stop()
		s.Controllers, s.group = c, args[0]
		return s.run(ctx)
	})
}

func (s *switchover) say(format string, args ...any) {
	s.Cmd.PrintErrf(time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}

func (s *switchover) run(ctx context.Context) error {
	before, err := s.awaitSuccessor(ctx)
	if err != nil {
		return err
	}
	if before.state.MasterID == s.to {
		return s.show(before.state, "is already")
	}
	s.say("%s is in sync", describe(before.successor))
	s.to = before.successor.ID

	var whyNoDrain []string
	if !s.noDrain {
		whyNoDrain = s.whyNoDrain(before)
	}
	if costs := slices.Concat(before.risks(), whyNoDrain); len(costs) > 0 && !s.force {
		if len(whyNoDrain) > 0 {
			costs = append(costs, s.costWithoutDrain(ctx))
		}
		return fmt.Errorf("nothing was changed:\n- %s\nTo switch all the same, add --force",
			strings.Join(costs, "\n- "))
	}
	elect := s.electWhileDrained
	if len(whyNoDrain) > 0 {
		s.say("not draining, since %s", strings.Join(whyNoDrain, "; "))
	}
	if len(whyNoDrain) > 0 || s.noDrain {
		elect = s.elect
	}
	elected, err := elect(ctx, before)
	if elected != nil { // The undrain may have failed after it.
		err = errors.Join(s.show(elected, "is now"), err)
	}
	return err
}

func (s *switchover) show(g *messages.SyncState, verb string) error {
	g.Name = s.group
	return cli.Show(s.Output, g, cli.Table{{cli.MasterLine(g, verb)}})
}

// costWithoutDrain says which clients fail to send after a switch without a drain, and for how long.
func (s *switchover) costWithoutDrain(ctx context.Context) string {
	text := "without a drain, each client's sends to " + s.group + " fail until it next asks for routes: " +
		"up to 30 s by default"
	fleet, err := cli.AnyFleet(ctx, s.Servers)
	if err != nil {
		return text
	}
	var spared []string
	for audience, addresses := range fleet.GroupAddresses {
		if addresses[s.group] != "" {
			spared = append(spared, audience)
		}
	}
	if len(spared) > 0 {
		slices.Sort(spared)
		text += "; those of " + strings.Join(spared, " and ") + " do not, since they use the group's one address"
	}
	return text
}

// electWhileDrained undoes its own drain, whatever happens. It leaves one that was there before.
func (s *switchover) electWhileDrained(ctx context.Context, before *groupStatus) (_ *messages.SyncState, err error) {
	undrained := before.reports.undrainedServers()
	if len(undrained) == 0 {
		s.say("%s is drained already, and will stay so until `namesrv undrain %[1]s`", s.group)
	} else {
		defer func() { err = errors.Join(err, s.undrain(context.WithoutCancel(ctx), undrained)) }()
		if err := s.drain(ctx, undrained); err != nil {
			return nil, err
		}
	}
	// Another drain may have begun since the check, of the group that was to take the traffic.
	if _, err := s.checkAgain(ctx, before); err != nil {
		return nil, err
	}
	s.say("waiting %v for the clients to ask for routes", s.wait)
	if !kit.Pause(ctx, s.wait) {
		return nil, errInterrupted
	}
	now, err := s.checkAgain(ctx, before)
	if err != nil {
		return nil, err
	}
	return s.elect(ctx, now)
}

func (s *switchover) checkAgain(ctx context.Context, before *groupStatus) (*groupStatus, error) {
	now, err := s.awaitSuccessor(ctx)
	switch {
	case errors.Is(err, errInterrupted):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w; nobody was elected", err)
	case now.state.MasterEpoch != before.state.MasterEpoch:
		return nil, fmt.Errorf("another election has made %d the master meanwhile", now.state.MasterID)
	case len(now.reports.undrainedServers()) > 0:
		return nil, errors.New("somebody has ended the drain meanwhile; nobody was elected")
	case len(now.reports.whatIsStranded()) > 0:
		return nil, fmt.Errorf("by now %s; nobody was elected", strings.Join(now.reports.whatIsStranded(), "; "))
	}
	return now, nil
}

// drain is not cut short by an interrupt, since a write that is given up could land after the undrain.
func (s *switchover) drain(ctx context.Context, servers []string) error {
	ctx = context.WithoutCancel(ctx)
	for _, server := range servers {
		_, err := cli.AskAt(s.Servers, server, func(api messages.API) (struct{}, error) {
			return struct{}{}, api.PutKV(ctx, messages.DrainedNamespace, s.group, switchoverReason)
		})
		if err != nil {
			return fmt.Errorf("cannot drain %s on %s: %w", s.group, server, err)
		}
	}
	s.say("drained %s", s.group)
	return nil
}

// undrain leaves a drain that an operator has given another reason meanwhile.
func (s *switchover) undrain(ctx context.Context, servers []string) error {
	var failures []error
	result := "ended the drain"
	for _, server := range servers {
		_, err := cli.AskAt(s.Servers, server, func(api messages.API) (struct{}, error) {
			reason, err := api.GetKV(ctx, messages.DrainedNamespace, s.group)
			if err == nil && reason != switchoverReason {
				result = "left the drain, since somebody else has set it meanwhile"
				return struct{}{}, nil
			}
			return struct{}{}, api.DeleteKV(ctx, messages.DrainedNamespace, s.group)
		})
		if err != nil {
			const format = "%s may still be drained on %s, so run `namesrv undrain %[1]s`: %[3]w"
			failures = append(failures, fmt.Errorf(format, s.group, server, err))
		}
	}
	if len(failures) == 0 {
		s.say("%s", result)
	}
	return errors.Join(failures...)
}

// elect returns once the routes show the new master. It is not cut short by an interrupt, since an
// earlier undrain would send producers to the old one.
func (s *switchover) elect(ctx context.Context, now *groupStatus) (*messages.SyncState, error) {
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	ctx = context.WithoutCancel(ctx)
	request := &messages.DesignateMaster{Cluster: now.cluster(), Group: s.group, ID: s.to}
	elected, err := cli.AskLeader[*messages.Elected](ctx, s.Controllers, request)
	if err != nil {
		return nil, fmt.Errorf("cannot elect %d: %w", s.to, err)
	}
	s.say("elected the broker %d in epoch %d", s.to, elected.Group.MasterEpoch)
	for deadline := time.Now().Add(registrationTime); ; time.Sleep(pollInterval) {
		behind := s.serversWithout(ctx, now.successor.Addr)
		if len(behind) == 0 {
			s.say("the routes show the new master")
			return &elected.Group, nil
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%d is elected, but after %v it is not the master in the routes of %s; see its log",
				s.to, registrationTime, strings.Join(behind, ", "))
		}
	}
}

// serversWithout returns the name servers that answer and have the group, but not that master.
func (s *switchover) serversWithout(ctx context.Context, master string) (behind []string) {
	found, _ := explainOnEach(ctx, s.Servers, s.group) // The list has been used before.
	for _, a := range found {
		if a.Err != nil || len(a.Value.Group.Members) == 0 {
			continue
		}
		if g := a.Value.Group; !g.HasMaster() || g.Members[0].Addr != master {
			behind = append(behind, a.Server)
		}
	}
	return behind
}
