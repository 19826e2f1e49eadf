package election

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

var start = time.Unix(1_700_000_000, 0)

// TestScripts runs testdata/scripts on a leader with one group, g. A "reset" block starts with an empty
// leader, and a "do" block goes on with the last one. Each line of a block is a command. The block is
// followed by their results, which `go test -rewrite` fills in. A broker's channel is its id, unless the
// command gives one.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{t: t, settings: messages.DefaultSettings(), now: start}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.output = nil
			if d.Cmd == "reset" {
				*s = script{t: t, settings: messages.DefaultSettings(), now: start, node: NewNode(nil, 0)}
				s.handle(s.node.Lead(true, s.env(0)))
			}
			for line := range strings.Lines(d.Input) {
				verb, args, err := datadriven.ParseLine(strings.TrimSpace(line))
				require.NoError(t, err)
				before := len(s.output)
				s.run(verb, command{t, &datadriven.TestData{CmdArgs: args}})
				if len(s.output) > before {
					s.output = slices.Insert(s.output, before, strings.TrimSpace(line))
				}
			}
			return cmp.Or(strings.Join(s.output, "\n"), "ok")
		})
	})
}

type script struct {
	t          *testing.T
	node       *Node
	settings   *messages.Settings
	now        time.Time
	output     []string
	registered messages.RegisteredMaster

	holdsCommits bool
	held         []Proposal
	alarms       []Alarm
	showsNotices bool
	notices      []messages.RoleNotice

	hasOtherNodes  bool
	others         []*messages.Heard // These are the replies to an inquiry.
	mastersVersion uint64
}

type command struct {
	t *testing.T
	*datadriven.TestData
}

func (c command) text(key, fallback string) string {
	arg, _ := c.Arg(key)
	return append(arg.Vals, fallback)[0]
}

func (c command) numbers(key string) (all []int64) {
	arg, _ := c.Arg(key)
	for _, text := range arg.Vals {
		n, err := strconv.ParseInt(text, 10, 64)
		require.NoError(c.t, err)
		all = append(all, n)
	}
	return all
}

func (c command) number(key string, fallback int64) int64 { return append(c.numbers(key), fallback)[0] }

func (s *script) env(channel int64) Env {
	return Env{
		Settings: s.settings, Now: s.now, Channel: routing.Channel(channel), Registered: s.registered,
		HasOtherNodes: s.hasOtherNodes,
	}
}

func (s *script) printf(format string, args ...any) {
	s.output = append(s.output, "  "+fmt.Sprintf(format, args...))
}

func (s *script) run(verb string, c command) {
	switch verb {
	case "pair": // 1 is the master and 2 is in sync, with whatever further members are listed.
		quiet := len(s.output)
		for _, id := range append([]int64{1, 2}, c.numbers("and")...) {
			s.submit(&messages.ClaimID{Cluster: "c", Group: "g", ID: id, CheckCode: fmt.Sprint("b", id, ";0")}, 0)
			s.submit(&messages.ControllerHeartbeat{Cluster: "c", Group: "g", ID: id, Addr: fmt.Sprint("b", id)}, id)
		}
		s.submit(&messages.ElectMaster{Group: "g", ID: 1}, 0)
		set := append([]int64{1, 2}, c.numbers("inSync")...)
		s.submit(&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: set}, 0)
		s.output = s.output[:quiet]
	case "set":
		require.NoError(c.t, s.settings.Set(c.CmdArgs[0].Key, c.CmdArgs[0].Vals[0]))
	case "close":
		end := s.node.Disconnect
		if c.HasArg("doubtful") {
			end = s.node.Doubt
		}
		s.handle(end(s.env(c.number("channel", 0))))
	case "wait":
		s.wait(time.Duration(c.number("ms", 0)) * time.Millisecond)
	case "repeat":
		s.repeat(c.number("s", 10))
	case "lead", "follow":
		s.handle(s.node.Lead(verb == "lead", s.env(0)))
	case "reboot":
		saved, err := s.node.Snapshot()
		require.NoError(c.t, err)
		s.node = NewNode(exported(c), 1000)
		require.NoError(c.t, s.node.Restore(saved))
		s.handle(s.node.Lead(false, s.env(0)))
	case "recover":
		s.handle(s.node.Apply(RecoveryEntry(), s.env(0)))
	case "route": // The name server has this master from now on.
		s.registered = messages.RegisteredMaster{Addr: c.text("addr", ""), Epoch: c.number("epoch", 0)}
	case "hold":
		s.holdsCommits = true
	case "fail":
		s.handle(s.node.Fail(s.held[len(s.held)-1], "no majority", s.env(0)))
	case "lose":
		s.held = nil
	case "commit":
		s.holdsCommits = false
		s.handle(Outcome{Proposals: s.held})
		s.held = nil
	case "notices":
		s.showsNotices = true
	case "told":
		i := slices.IndexFunc(s.notices, func(n messages.RoleNotice) bool { return n.To.ID == c.number("id", 0) })
		progress := map[string]messages.NoticeProgress{
			"sent": messages.NoticeSent, "obeyed": messages.NoticeObeyed, "refused": messages.NoticeRefused,
		}
		s.handle(s.node.Told(s.notices[i], progress[c.text("as", "obeyed")], s.env(0)))
	case "other": // From now on the node n1 answers so, or not at all.
		s.hasOtherNodes, s.others = true, otherNode(c)
	case "masters":
		s.submit(&messages.ListMasters{}, 0)
	case "proxy": // It checks these members for a while.
		quiet := len(s.output)
		for range c.number("s", 10) {
			s.repeat(1)
			for _, id := range c.numbers("checks") {
				s.submit(&messages.ListMasters{Group: "g", ProxyAsksAbout: fmt.Sprint("b", id)}, 0)
			}
		}
		s.output = s.output[:quiet]
	case "await":
		s.submit(&messages.ListMasters{Known: s.mastersVersion}, 0)
	case "unregister":
		s.handle(s.node.Unregistered(messages.Broker{Group: "g", Addr: c.text("addr", "")}, s.env(0)))
	case "show":
		status := &messages.ControllerStatus{}
		status.Leader.ID, status.Self = "n0", "n0"
		nodes := append([]*messages.Heard{{Node: "n0", Brokers: s.node.Heard("", s.now)}}, s.others...)
		s.node.Report(status, Surroundings{Settings: s.settings, Routes: &routing.View{}, Nodes: nodes, Now: s.now})
		for _, g := range status.Groups {
			s.printf("%s; %s", stateText(&g), cmp.Or(g.Obstacle, "ready"))
		}
	default:
		s.submit(requestOf(verb, c), c.number("channel", c.number("id", 0)))
	}
}

func otherNode(c command) []*messages.Heard {
	if c.HasArg("silent") {
		return nil
	}
	reply := &messages.Heard{Node: "n1", Brokers: map[string][]messages.HeardBroker{}, IsUnsure: c.HasArg("unsure")}
	for _, id := range c.numbers("hears") {
		reply.Brokers["g"] = append(reply.Brokers["g"], messages.HeardBroker{ID: id, Addr: fmt.Sprint("b", id)})
	}
	return []*messages.Heard{reply}
}

func exported(c command) []messages.SyncState {
	if !c.HasArg("import") {
		return nil
	}
	return []messages.SyncState{{
		Name: "g", Cluster: "c", NextID: 5, MasterID: c.number("master", 0), MasterEpoch: 7,
		Set: []int64{1, 2}, SetEpoch: 9,
		Members: []messages.SyncMember{{ID: 2, Addr: "b2"}, {ID: 1, Addr: "b1"}},
	}}
}

func requestOf(verb string, c command) messages.Request {
	id, group := c.number("id", 0), c.text("group", "g")
	addr := c.text("addr", fmt.Sprint("b", id))
	return map[string]messages.Request{
		"next":      &messages.GetNextID{Group: group},
		"state":     &messages.GetSyncState{Group: group},
		"claim":     &messages.ClaimID{Cluster: "c", Group: group, ID: id, CheckCode: addr + ";" + c.text("code", "0")},
		"register":  &messages.RegisterID{Cluster: "c", Group: group, ID: id, Addr: addr},
		"elect":     &messages.ElectMaster{Group: group, ID: id},
		"designate": &messages.DesignateMaster{Group: group, ID: id, Unclean: c.HasArg("unclean")},
		"rebuild": &messages.RebuildGroup{
			Group: group, DryRun: !c.HasArg("yes"), Unclean: c.HasArg("unclean"),
			Registered: messages.RegisteredMaster{Addr: c.text("addr", ""), Epoch: c.number("epoch", 0)},
		},
		"clean":   &messages.CleanGroup{Group: group, IDs: c.numbers("ids"), EvenIfAlive: c.HasArg("living")},
		"restore": &messages.ImportGroups{Groups: exported(c)},
		"alter": &messages.AlterSyncSet{
			Group: group, MasterID: id, MasterEpoch: int32(c.number("epoch", 1)),
			SetEpoch: int32(c.number("setEpoch", 2)), Set: c.numbers("set"),
		},
		"heartbeat": &messages.ControllerHeartbeat{
			Cluster: c.text("cluster", "c"), Group: group, ID: id, Addr: addr,
			Epoch: int32(c.number("epoch", 0)), MaxOffset: c.number("offset", 0),
			Timeout:  time.Duration(c.number("timeout", 0)) * time.Millisecond,
			Priority: int32(c.number("priority", 0)),
		},
	}[verb]
}

const heartbeatTicket, otherTicket = 1, 2

func (s *script) submit(request messages.Request, channel int64) {
	declaration, _ := messages.DeclarationOf(request)
	if _, isHeartbeat := request.(*messages.ControllerHeartbeat); isHeartbeat {
		s.handle(s.node.Submit(heartbeatTicket, request, s.env(channel)))
	} else if declaration.NeedsOwner() {
		s.handle(s.node.Submit(otherTicket, request, s.env(channel)))
	} else {
		s.printf("%s", replyText(s.node.Answer(request)))
	}
}

// repeat has each broker that is present say again, once a second, what it said last.
func (s *script) repeat(seconds int64) {
	before := len(s.output)
	for range seconds {
		s.wait(time.Second)
		for _, p := range s.node.presencesIn("g") {
			if p.isHeard() {
				end := p.log.end
				s.submit(&messages.ControllerHeartbeat{
					Cluster: p.Cluster, Group: p.Group, ID: p.ID, Addr: p.Addr, Epoch: end.epoch, MaxOffset: end.offset,
				}, int64(p.channel))
			} else if p.isPresent(s.now) {
				s.submit(&messages.RegisterID{Cluster: p.Cluster, Group: p.Group, ID: p.ID, Addr: p.Addr}, p.ID)
			}
		}
	}
	isNoElection := func(line string) bool { return !strings.HasPrefix(line, "  at ") }
	s.output = append(s.output[:before], slices.DeleteFunc(s.output[before:], isNoElection)...)
}

// wait advances the clock. It expires leases as the ChannelActors do, and fires the alarms that are due.
func (s *script) wait(length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.now = s.now.Add(100 * time.Millisecond)
		for _, channel := range slices.Sorted(s.node.onChannel.Keys()) {
			for _, b := range s.node.BrokersOn(channel) {
				s.handle(s.node.Expire(b, s.env(int64(channel))))
			}
		}
		alarms := s.alarms
		s.alarms = nil
		for _, alarm := range alarms {
			if alarm.At.After(s.now) {
				s.alarms = append(s.alarms, alarm)
			} else {
				s.handle(s.node.Wake(alarm.Group, s.env(0)))
			}
		}
	}
}

func (s *script) handle(o Outcome) {
	s.node.Freeze()
	s.alarms = append(s.alarms, o.Alarms...)
	for _, e := range o.Elections {
		s.printf("at %v: %d -> %d in epoch %d (%s%s)",
			s.now.Sub(start), e.FormerID, e.MasterID, e.MasterEpoch, e.Reason, textIf(e.Unclean, ", unclean"))
	}
	for _, w := range o.Warnings {
		s.printf("warning: %s", w.Detail)
	}
	for _, a := range o.Answers {
		if masters, ok := a.Reply.(*messages.Masters); ok {
			s.mastersVersion = masters.Version
			s.printf("at %v: masters %v", s.now.Sub(start), masters.Addrs)
		} else if _, isDone := a.Reply.(*messages.Done); !isDone || a.Ticket != heartbeatTicket {
			s.printf("%s", replyText(a.Reply))
		}
	}
	for _, n := range o.Notices {
		s.notices = slices.Insert(s.notices, 0, n)
		if s.showsNotices {
			slaves := textIf(n.NotifiedSlaves != nil, fmt.Sprint(", and introduce ", n.NotifiedSlaves))
			s.printf("at %v: tell %s of master %d in epoch %d%s",
				s.now.Sub(start), n.To.Addr, n.Group.MasterID, n.Group.MasterEpoch, slaves)
		}
	}
	for _, master := range o.Inquiries {
		s.handle(s.node.Inquired(master, s.others, s.env(0)))
	}
	for _, p := range o.Proposals {
		if s.holdsCommits {
			s.held = append(s.held, p)
		} else {
			s.handle(s.node.Apply(p.Data, s.env(0)))
		}
	}
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func replyText(reply messages.Reply) string {
	switch r := reply.(type) {
	case *messages.Error:
		return fmt.Sprintf("%d: %s", r.Code, r.Cause)
	case *messages.Elected:
		return textIf(r.Stayed, "stays: ") + stateText(&r.Group)
	case *messages.Rebuilt:
		text := stateText(&r.Group)
		if r.Group.Unconfirmed {
			text += fmt.Sprintf("; waits for %v %s", r.Group.Awaited, r.Group.Obstacle)
		}
		return fmt.Sprintf("%s; from %v", strings.TrimSpace(text), r.Brokers)
	case *messages.SyncState:
		if len(r.Members) > 0 {
			return stateText(r)
		}
		if r.NextID > 0 {
			return fmt.Sprint("next id ", r.NextID)
		}
	}
	return "ok"
}

func stateText(g *messages.SyncState) string {
	var members []string
	for _, m := range g.Members {
		members = append(members, fmt.Sprintf("%d=%s%s", m.ID, m.Addr, textIf(!m.Alive, "(dead)")))
	}
	return fmt.Sprintf("master %d in epoch %d, set %v in epoch %d, members %v",
		g.MasterID, g.MasterEpoch, g.Set, g.SetEpoch, members)
}
