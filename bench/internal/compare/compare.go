// Package compare has the commands compare and load. It decides which servers get which workloads
// and in what order, and turns the outcomes into results.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
)

// Command is `bench compare`.
func Command(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if err := o.destination.Prepare(); err != nil {
		return err
	}
	r := newRun(o)
	r.results.Note("processors", fmt.Sprint("GOMAXPROCS ", o.mostProcs(), ", unless a table says otherwise"))
	if err := r.findContenders(ctx); err != nil {
		return err
	}
	if err := r.measure(ctx); err != nil {
		return errors.Join(err, o.destination.WriteRaw("unfinished.txt", r.results))
	}
	fmt.Print(r.results.Markdown())
	return o.destination.Write(r.results)
}

// LoadCommand is `bench load`.
func LoadCommand(ctx context.Context, args []string) error {
	o := &options{procs: []int{0}} // Only the server knows its GOMAXPROCS.
	var server load.Server
	flags := o.loadFlags("load", remoteWorkloads)
	flags.StringVar(&server.Addr, "addr", "",
		"`host:port` of a name server that nobody else uses: it gets made-up brokers")
	flags.IntVar(&server.PID, "pid", 0, "its process, if that is on this machine, for its processor time")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	if server.Addr == "" {
		return errors.New("load needs -addr")
	}
	if server.PID < 0 || server.PID > 0 && load.ProcessorTime(server.PID) == 0 {
		const problem = "the processor time of -pid %d cannot be read; that needs Linux, and a running process"
		return fmt.Errorf(problem, server.PID)
	}
	isFloor, err := load.IsFloor(ctx, server.Addr)
	if err != nil {
		return err
	}
	server.IsFloor = isFloor

	r := newRun(o)
	r.contenders = []contender{{name: report.Target, server: server}}
	err = r.measure(ctx)
	_, writeErr := os.Stdout.WriteString(r.results.Raw())
	return errors.Join(err, writeErr)
}

// run is the measurements of one command.
type run struct {
	*options
	contenders []contender
	results    report.Results
}

func newRun(o *options) *run {
	results, s := report.NewResults(o.mostProcs()), o.shape
	results.Note(report.RoundsNote, strconv.Itoa(o.rounds))
	results.Note(report.HardwareNote, hardware())
	results.Note("fleet", fmt.Sprintf("16 groups of master and slave; %d topics, each on 4 groups", o.topics))
	results.Note("load", fmt.Sprintf("%d connections, with %d lookups in flight if they pipeline; %d callers; "+
		"paced at %d lookups and %d registrations a second; %v a turn",
		s.Connections, s.InFlight, s.Callers, s.ReadsPerSecond, s.WritesPerSecond, s.Length))
	return &run{options: o, results: results}
}

// hardware names the processor. A virtual machine may give only a brand, so the numbers of the model follow.
func hardware() string {
	description := fmt.Sprintf("%d cores, %s/%s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	if kernel, err := os.ReadFile("/proc/sys/kernel/osrelease"); err == nil { // Only Linux has these files.
		description += ", kernel " + strings.TrimSpace(string(kernel))
	}
	info, _ := os.ReadFile("/proc/cpuinfo")
	field := func(name string) string {
		match := regexp.MustCompile(`(?m)^` + name + `\s*: (.*)`).FindSubmatch(info)
		if match == nil {
			return ""
		}
		return string(match[1])
	}
	if field("cpu family") == "" { // Only x86 has the fields below.
		return description
	}
	megahertz, _, _ := strings.Cut(field("cpu MHz"), ".")
	return fmt.Sprintf("%s (family %s, model %s, stepping %s, %s MHz), %s",
		field("model name"), field("cpu family"), field("model"), field("stepping"), megahertz, description)
}

// measure runs the workloads that are wanted.
func (r *run) measure(ctx context.Context) error {
	for _, part := range []struct {
		isWanted bool
		measure  func(context.Context) error
	}{
		// The parts that run in this process come first, while its heap is small.
		{r.wants("inprocess"), r.measureInProcess},
		{r.wants("watches"), r.measureWatches},
		{r.wants("mix"), r.measureMixes},
		{r.wants("idle"), r.measureIdleClients},
		{len(r.speedWorkloads()) > 0, r.measureSpeed},
		{r.wants("pipelined") && r.growth, r.measureAllocations},
		{r.wants("start"), r.measureStart},
		{r.wants("wide") || r.wants("aged"), r.measureWide},
		{r.wants("rack"), r.measureLostRack},
		{r.wants("rush"), r.measureRushes},
		{r.wants("replicas"), r.measureReplicas},
		{r.wants("controller"), r.measureControllers},
	} {
		if !part.isWanted {
			continue
		}
		if err := part.measure(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err) // An interruption kills the servers, which is not their fault.
		}
	}
	if r.results.IsEmpty() {
		return errors.New("nothing was measured: none of those servers is there, or takes those workloads")
	}
	return nil
}
