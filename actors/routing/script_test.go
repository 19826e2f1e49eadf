package routing

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// TestScripts runs testdata/scripts. Each command is followed by what came of
// it; `go test -rewrite` fills that in.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{tables: &Tables{}, env: Env{Settings: messages.DefaultSettings(), Now: start}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			output := s.run(directive{t, d})
			requireConsistent(t, s.tables.Freeze())
			if len(output) == 0 {
				return "ok"
			}
			return strings.Join(output, "\n")
		})
	})
}

var start = time.Unix(1_700_000_000, 0)

type script struct {
	tables *Tables
	env    Env
}

type directive struct {
	t *testing.T
	*datadriven.TestData
}

func (c directive) list(key string) []string {
	arg, _ := c.Arg(key)
	return arg.Vals
}

func (c directive) text(key, fallback string) string { return append(c.list(key), fallback)[0] }

func (c directive) parse(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 32)
	require.NoError(c.t, err)
	return n
}

func (c directive) number(key string) int64 { return c.parse(c.text(key, "0")) }

func (c directive) version() messages.DataVersion {
	return messages.DataVersion{Counter: c.number("counter"), StateVersion: c.number("state")}
}

func (s *script) run(c directive) []string {
	s.env.Channel = Channel(c.number("channel"))
	switch c.Cmd {
	case "set":
		for _, arg := range c.CmdArgs {
			require.NoError(c.t, s.env.Settings.Set(arg.Key, arg.Vals[0]))
		}
	case "order":
		s.env.OrderConfs = map[string]string{c.text("topic", ""): c.text("conf", "")}
	case "wait":
		s.env.Now = s.env.Now.Add(time.Duration(c.number("seconds")) * time.Second)
	case "expire":
		return describeOutcome(s.tables.Expire(BrokerKey{"c", c.text("addr", "")}, s.env))
	case "disconnect":
		return describeOutcome(s.tables.Disconnect(s.env))
	case "sweep":
		return describeOutcome(s.tables.Sweep(s.env))
	case "pause":
		s.tables.RestartWaits(s.env.Now)
	case "restart":
		view, _, err := Restore(new(Saver).Whole(s.tables.Freeze(), false), nil, 0, s.env.Now)
		require.NoError(c.t, err)
		s.tables = view.Thaw()
	case "show":
		return describeView(&s.tables.View)
	case "route":
		request := &messages.GetRoute{Topic: c.text("topic", ""), Zone: c.text("zone", "")}
		return describeReply(s.tables.Answer(request, s.env))
	case "list":
		filters := []string{"all", "cluster", "unit", "subscribed", "subscribed-only", "system"}
		filter := messages.TopicFilter(slices.Index(filters, c.text("filter", "all")))
		request := &messages.ListTopics{Filter: filter, Cluster: c.text("cluster", "")}
		return describeReply(s.tables.Answer(request, s.env))
	default:
		return describeOutcome(s.tables.Apply(c.request(), s.env))
	}
	return nil
}

func (c directive) request() messages.Request {
	cluster, group, addr := c.text("cluster", "c"), c.text("group", "a"), c.text("addr", "")
	switch c.Cmd {
	case "register":
		return c.registration(&messages.RegisterBroker{Cluster: cluster, Group: group, Addr: addr})
	case "unregister":
		return &messages.UnregisterBroker{Cluster: cluster, Group: group, Addr: addr, ID: c.number("id")}
	case "heartbeat":
		return &messages.Heartbeat{Cluster: cluster, Addr: addr, ForRefusal: c.HasArg("refused")}
	case "version":
		return &messages.QueryDataVersion{Cluster: cluster, Addr: addr, Version: c.version()}
	case "wipe":
		return &messages.WipeWritePerm{Group: group}
	case "add":
		return &messages.AddWritePerm{Group: group}
	case "delete":
		return &messages.DeleteTopic{Topic: c.text("topic", ""), Cluster: c.text("cluster", "")}
	case "topic":
		r := &messages.RegisterTopic{Topic: c.text("name", "")}
		for _, name := range c.list("groups") {
			r.Queues = append(r.Queues, messages.Queue{Group: name, ReadQueues: 1, WriteQueues: 1, Perm: 6})
		}
		return r
	}
	c.Fatalf(c.t, "unknown command")
	return nil
}

// registration reads topics as name, name:queues or name:queues:sysFlag.
func (c directive) registration(r *messages.RegisterBroker) *messages.RegisterBroker {
	r.ID, r.Version, r.Zone, r.FilterServers = c.number("id"), c.version(), c.text("zone", ""), c.list("filters")
	r.HAAddr = "ha-" + r.Addr
	r.Timeout = time.Duration(c.number("timeout")) * time.Second
	r.ActingMaster = messages.ActingMaster(slices.Index([]string{"", "off", "on"}, c.text("acting", "")))
	for _, topic := range c.list("topics") {
		parts := strings.Split(topic, ":")
		parts = append(parts, []string{"", "4", "0"}[len(parts):]...)
		queues := int32(c.parse(parts[1]))
		r.Topics = append(r.Topics, messages.TopicConfig{
			Name: parts[0], ReadQueues: queues, WriteQueues: queues, Perm: 6, SysFlag: int32(c.parse(parts[2])),
		})
	}
	for _, topic := range c.list("static") {
		r.Mappings = append(r.Mappings, messages.Mapping{Topic: topic, Epoch: c.number("epoch")})
	}
	return r
}

func describeOutcome(o Outcome) (lines []string) {
	for _, d := range o.Departed {
		lines = append(lines, fmt.Sprintf("left %s: %s", d.Broker.Addr, d.Reason))
	}
	for _, b := range o.Joined {
		lines = append(lines, fmt.Sprintf("joined %s as %s/%d", b.Addr, b.Group, b.ID))
	}
	for _, n := range o.Notices {
		m := n.Message
		lines = append(lines, fmt.Sprintf("tell %s: lowest is %d at %s, ha %q, offline %q",
			m.To, m.LowestID, m.LowestAddr, m.HAAddr, m.OfflineAddr))
	}
	if o.FormerCluster != "" {
		lines = append(lines, "moved from "+o.FormerCluster)
	}
	if o.OutrankedBy != nil {
		lines = append(lines, "outranked by "+o.OutrankedBy.Addr)
	}
	if o.Unwiped > 0 {
		lines = append(lines, fmt.Sprint("unwiped ", o.Unwiped))
	}
	for _, group := range slices.Sorted(maps.Keys(o.Dropped)) {
		lines = append(lines, fmt.Sprint("dropped ", o.Dropped[group], " of ", group))
	}
	return append(lines, describeReply(o.Reply)...)
}

func describeReply(reply messages.Reply) (lines []string) {
	switch r := reply.(type) {
	case *messages.Error:
		return []string{fmt.Sprintf("code %d: %v", int(r.Code), r)}
	case *messages.Registered:
		if r.MasterAddr != "" {
			lines = append(lines, fmt.Sprintf("master is %s, %s", r.MasterAddr, r.MasterHAAddr))
		}
		if r.OrderConfs != nil {
			lines = append(lines, fmt.Sprint("order ", r.OrderConfs))
		}
	case *messages.VersionStatus:
		return []string{fmt.Sprintf("changed %t, stored %v", r.Changed, r.Stored)}
	case *messages.TopicCount:
		return []string{fmt.Sprint(r.Count, " topics")}
	case *messages.TopicList:
		return []string{strings.TrimSpace(fmt.Sprint(r.Topics, " ", r.BrokerAddr))}
	case *messages.Route:
		return describeRoute(r)
	}
	return lines
}

func describeRoute(r *messages.Route) (lines []string) {
	for i, q := range r.Queues {
		words := []string{fmt.Sprintf("%s queues=%d perm=%d", q.Group, q.WriteQueues, q.Perm)}
		for _, m := range r.Groups[i].Members {
			member := fmt.Sprintf("%d=%s", m.ID, m.Addr)
			words = append(words, strings.Join(append([]string{member}, m.FilterServers...), "+"))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, m := range r.Mappings {
		lines = append(lines, fmt.Sprintf("static on %s epoch=%d %s", m.Group, m.Epoch, m.Scope))
	}
	if r.Ordered {
		lines = append(lines, "ordered "+r.OrderConf)
	}
	return lines
}

func describeView(v *View) (lines []string) {
	for _, b := range v.Brokers() {
		lines = append(lines, fmt.Sprintf("%s/%s/%d at %s", b.Cluster, b.Group, b.ID, b.Addr))
		if b.Provisional {
			lines[len(lines)-1] += ", provisional"
		}
	}
	for _, topic := range slices.Sorted(v.Topics()) {
		words := []string{topic + ":"}
		for _, handle := range v.topics.Get(topic).queues {
			q := handle.Value()
			words = append(words, fmt.Sprintf("%s(queues=%d perm=%d)", q.Group, q.WriteQueues, q.Perm))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	if lines == nil {
		return []string{"empty"}
	}
	return lines
}
