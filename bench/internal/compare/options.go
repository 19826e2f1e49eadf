package compare

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// These are the names that -workloads takes. The remote ones need only a server's address.
var (
	remoteWorkloads = []string{"pipelined", "single", "unchanged", "changed", "paced", "wide", "aged", "rack", "rush"}
	localWorkloads  = []string{"mix", "idle", "inprocess", "watches", "start", "replicas", "controller"}
	allWorkloads    = slices.Concat(remoteWorkloads, localWorkloads)
)

// options are the flags of compare, of which load has some.
type options struct {
	shape                        load.Shape
	destination                  report.Destination
	workloads                    []string
	only                         []string // The servers to run. If it is empty, all are.
	procs                        []int    // In rising order.
	mixes                        []string
	rounds, topics, clients      int
	binary, baseline, jars, rust string
	javaWarmUp, period           time.Duration
	growth                       bool
}

func (o *options) wants(workload string) bool { return slices.Contains(o.workloads, workload) }

func (o *options) includes(server string) bool {
	return len(o.only) == 0 || slices.Contains(o.only, server)
}

// mostProcs is the GOMAXPROCS of every workload that does not sweep over them.
func (o *options) mostProcs() int { return o.procs[len(o.procs)-1] }

// parseOptions parses the flags of compare.
func parseOptions(args []string) (*options, error) {
	o := &options{procs: []int{runtime.GOMAXPROCS(0)}}
	o.mixes, o.period = allMixes, 30*time.Second
	flags := o.loadFlags("compare", allWorkloads)
	o.destination.AddFlags(flags)
	addListFlag(flags, &o.only, "only", "run only these `servers`", servers.All)
	flags.Func("procs", "the servers' GOMAXPROCS, as a `list` to sweep over (default all cores)", o.setProcs)
	flags.StringVar(&o.binary, "namesrv", "bin/namesrv", "our server")
	flags.StringVar(&o.baseline, "baseline", "", "another build of our server, to measure beside it")
	flags.StringVar(&o.jars, "jars", ".cache/rocketmq/5", "folder of RocketMQ's jars")
	flags.StringVar(&o.rust, "rust", "rocketmq-namesrv-rust", "rocketmq-rust's name server")
	addListFlag(flags, &o.mixes, "mixes", "run mix only in these `forms`", allMixes)
	flags.IntVar(&o.clients, "clients", o.clients, "clients of mix and idle; each needs a file descriptor")
	flags.DurationVar(&o.javaWarmUp, "warmup", 2*time.Minute,
		"load that Java gets first, for its compiler; a quarter of it with a large fleet")
	flags.BoolVar(&o.growth, "growth", true,
		"also measure ten times the topics and allocations, and by default watches")
	quick := flags.Bool("quick", false, "one short round of the designs, on small fleets; other flags still count")

	// -growth and -quick change the defaults of other flags. So the first parse only finds those
	// two, and the second puts what the user gave over the new defaults.
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if !o.growth {
		o.workloads = slices.DeleteFunc(slices.Clone(allWorkloads), func(w string) bool { return w == "watches" })
	}
	if *quick {
		o.rounds, o.topics, o.shape.Length = 1, 2000, 250*time.Millisecond
		o.growth = false
		o.workloads = slices.Concat(remoteWorkloads, []string{"inprocess"})
		o.only = slices.Concat(servers.Designs, []string{servers.Baseline, servers.Floor})
	}
	return o, o.parse(flags, args)
}

// loadFlags returns the flags that compare and load share.
func (o *options) loadFlags(command string, workloads []string) *flag.FlagSet {
	o.workloads, o.shape, o.clients = workloads, load.DefaultShape, 10000
	s := &o.shape
	flags := flag.NewFlagSet(command, flag.ExitOnError)
	addListFlag(flags, &o.workloads, "workloads", "run only these `workloads`", workloads)
	flags.IntVar(&o.rounds, "rounds", 5, "how often each figure is taken")
	flags.IntVar(&o.topics, "topics", load.DefaultTopics, "topics in the fleet")
	flags.DurationVar(&s.Length, "length", s.Length, "length of a throughput measurement; latency takes twice that")
	flags.IntVar(&s.Connections, "connections", s.Connections, "connections that send pipelined or paced lookups")
	flags.IntVar(&s.InFlight, "inflight", s.InFlight, "lookups that a pipelining connection sends at once")
	flags.IntVar(&s.Callers, "callers", s.Callers,
		"connections, or goroutines in one process, that each wait for every reply")
	flags.IntVar(&s.ReadsPerSecond, "reads", s.ReadsPerSecond, "paced lookups a second")
	flags.IntVar(&s.WritesPerSecond, "writes", s.WritesPerSecond, "paced registrations a second")
	return flags
}

// addListFlag adds a flag that takes any of the allowed names, separated by commas.
func addListFlag(flags *flag.FlagSet, chosen *[]string, name, usage string, allowed []string) {
	flags.Func(name, usage+", separated by commas: "+strings.Join(allowed, ", "), func(text string) error {
		*chosen = nil
		for item := range strings.SplitSeq(text, ",") {
			item = strings.TrimSpace(item)
			if !slices.Contains(allowed, item) {
				return fmt.Errorf("there is no %q", item)
			}
			*chosen = append(*chosen, item)
		}
		return nil
	})
}

func (o *options) setProcs(text string) error {
	o.procs = nil
	for item := range strings.SplitSeq(text, ",") {
		procs, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil || procs < 1 || procs > 1024 {
			return errors.New("each must be from 1 to 1024")
		}
		o.procs = append(o.procs, procs)
	}
	slices.Sort(o.procs)
	o.procs = slices.Compact(o.procs)
	return nil
}

// parse parses the flags and checks their ranges.
func (o *options) parse(flags *flag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%s takes only flags, and not %q", flags.Name(), flags.Arg(0))
	}
	for _, f := range []struct {
		name               string
		value, least, most int
	}{
		{"rounds", o.rounds, 1, 1000},
		{"topics", o.topics, 100, 1e6},
		{"connections", o.shape.Connections, 1, 10000},
		{"inflight", o.shape.InFlight, 1, 1024},
		{"callers", o.shape.Callers, 1, 10000},
		{"reads", o.shape.ReadsPerSecond, 1, 1e7},
		{"writes", o.shape.WritesPerSecond, 1, 1e5},
		{"clients", o.clients, 10, 1e6},
	} {
		if f.value < f.least || f.value > f.most {
			return fmt.Errorf("-%s is %d, but must be from %d to %d", f.name, f.value, f.least, f.most)
		}
	}
	if o.shape.Length < time.Millisecond || o.shape.Length > time.Minute {
		return fmt.Errorf("-length is %v, but must be from 1ms to 1m", o.shape.Length)
	}
	return nil
}
