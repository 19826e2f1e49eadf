package main

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What -workloads may name. Any server can take the first kind, wherever it runs.
var (
	remoteWorkloads = []string{"pipelined", "single", "unchanged", "changed", "paced", "wide", "aged", "rack", "rush"}
	localWorkloads  = []string{"inprocess", "watches", "start", "replicas", "controller"}
)

// shape is how hard a server is loaded.
type shape struct {
	connections, inFlight, callers  int
	readsPerSecond, writesPerSecond int
	length                          time.Duration
}

type options struct {
	shape
	destination
	workloads, only              []string // An empty only means all.
	procs                        []int    // Rising.
	rounds, topics, idleClients  int
	binary, baseline, jars, rust string
	javaWarmUp                   time.Duration
	growth                       bool
}

func (o *options) wants(workload string) bool { return slices.Contains(o.workloads, workload) }
func (o *options) includes(server string) bool {
	return len(o.only) == 0 || slices.Contains(o.only, server)
}

// addLoadFlags adds those that compare and load share.
func (o *options) addLoadFlags(flags *flag.FlagSet, workloads []string) {
	o.workloads = workloads
	choices(flags, &o.workloads, "workloads", "run only these `workloads`", workloads)
	flags.IntVar(&o.rounds, "rounds", 5, "how often each figure is taken")
	flags.IntVar(&o.topics, "topics", 10000, "topics in the fleet")
	flags.DurationVar(&o.length, "length", time.Second, "length of a throughput measurement; latency takes twice that")
	flags.IntVar(&o.connections, "connections", 8, "connections that send pipelined or paced lookups")
	flags.IntVar(&o.inFlight, "inflight", 64, "lookups that a pipelining connection sends at once")
	flags.IntVar(&o.callers, "callers", 64, "connections, or goroutines in one process, that each wait for every reply")
	flags.IntVar(&o.readsPerSecond, "reads", 5000, "paced lookups a second")
	flags.IntVar(&o.writesPerSecond, "writes", 50, "paced registrations a second")
}

func choices(flags *flag.FlagSet, chosen *[]string, name, usage string, all []string) {
	flags.Func(name, usage+", separated by commas: "+strings.Join(all, ", "), func(text string) error {
		*chosen = strings.Split(text, ",")
		for i, item := range *chosen {
			if (*chosen)[i] = strings.TrimSpace(item); !slices.Contains(all, (*chosen)[i]) {
				return fmt.Errorf("there is no %q", item)
			}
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

func parseOptions(args []string) (*options, error) {
	o, flags := &options{procs: slices.Compact([]int{1, runtime.GOMAXPROCS(0)})}, flag.NewFlagSet("compare", flag.ExitOnError)
	o.addLoadFlags(flags, slices.Concat(remoteWorkloads, localWorkloads))
	o.addFlags(flags)
	choices(flags, &o.only, "only", "run only these `servers`", serverNames)
	flags.Func("procs", "the servers' GOMAXPROCS, as a `list` to sweep over (default 1 and all)", o.setProcs)
	flags.StringVar(&o.binary, "namesrv", "bin/namesrv", "our server")
	flags.StringVar(&o.baseline, "baseline", "", "another build of our server, to measure beside it")
	flags.StringVar(&o.jars, "jars", ".cache/rocketmq/5", "folder of RocketMQ's jars")
	flags.StringVar(&o.rust, "rust", "rocketmq-namesrv-rust", "rocketmq-rust's name server")
	flags.IntVar(&o.idleClients, "idle", 10000, "idle clients; each needs a file descriptor")
	flags.DurationVar(&o.javaWarmUp, "warmup", 2*time.Minute, "load that Java gets first, for its compiler; a quarter of it with a large fleet")
	flags.BoolVar(&o.growth, "growth", true, "also measure ten times the topics and allocations, and by default watches")
	quick := flags.Bool("quick", false, "one short round of the designs, on small fleets; other flags still count")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if !o.growth {
		o.workloads = slices.DeleteFunc(slices.Concat(remoteWorkloads, localWorkloads), func(w string) bool { return w == "watches" })
	}
	if *quick {
		o.rounds, o.topics, o.length, o.growth, o.procs = 1, 2000, 250*time.Millisecond, false, o.procs[len(o.procs)-1:]
		o.workloads, o.only = slices.Concat(remoteWorkloads, []string{"inprocess"}), slices.Concat(designNames, []string{baselineName, floorName})
	}
	_ = flags.Parse(args) // As above, and now over the defaults that those two have changed.
	return o, o.check(flags)
}

func (o *options) check(flags *flag.FlagSet) error {
	if flags.NArg() > 0 {
		return fmt.Errorf("%s takes only flags, and not %q", flags.Name(), flags.Arg(0))
	}
	for _, f := range []struct {
		name               string
		value, least, most int
	}{
		{"rounds", o.rounds, 1, 1000}, {"topics", o.topics, 100, 1e6}, {"connections", o.connections, 1, 10000}, {"inflight", o.inFlight, 1, 1024},
		{"callers", o.callers, 1, 10000}, {"reads", o.readsPerSecond, 1, 1e7}, {"writes", o.writesPerSecond, 1, 1e5}, {"idle", o.idleClients, 0, 1e6},
	} {
		if f.value < f.least || f.value > f.most {
			return fmt.Errorf("-%s is %d, but must be from %d to %d", f.name, f.value, f.least, f.most)
		}
	}
	if o.length < time.Millisecond || o.length > time.Minute {
		return fmt.Errorf("-length is %v, but must be from 1ms to 1m", o.length)
	}
	return nil
}
