package main

import (
	"context"
	"errors"
	"strings"
	"time"
)

// trial is one server with a fleet. It remembers its first error, and measures
// nothing after it.
type trial struct {
	contender
	*process // Nil for a server that somebody else runs.
	*loaded
	results results
	err     error
}

func (r *run) begin(ctx context.Context, c contender) *trial {
	if strings.HasSuffix(c.name, tenfoldSuffix) {
		return r.beginWith(ctx, c, standardFleet(10*r.topics))
	}
	return r.beginWith(ctx, c, standardFleet(r.topics))
}

func (r *run) beginWith(ctx context.Context, c contender, f *fleet) *trial {
	t, server := &trial{contender: c, results: r.results}, c.endpoint
	if c.procs = r.results.procs; c.command == nil {
		t.err = awaitEmpty(ctx, server)
	} else if t.process, t.err = c.start(ctx); t.err == nil {
		server.addr, server.pid = t.addr, t.cmd.Process.Pid
	}
	if t.err == nil {
		t.loaded, t.err = load(ctx, server, f)
	}
	return t
}

// awaitEmpty lets the last fleet leave, and keeps made-up brokers from a server in use.
func awaitEmpty(ctx context.Context, server endpoint) error {
	c, err := dial(ctx, server.addr, clusterInfoBuffer)
	if err != nil || server.isFloor {
		return err
	}
	defer c.close()
	return lookUpUntil(c, clusterInfoFrame(), func(r reply, err error) (bool, error) {
		brokers := strings.Count(string(r.body), `"cluster"`)
		if strings.Count(string(r.body), `"cluster":"bench"`) < brokers {
			return false, errors.New("it has brokers that are not the benchmark's; load only a server that nobody else uses")
		}
		return brokers == 0, err
	})
}

func (t *trial) end() {
	if t.process != nil {
		t.stop()
	}
	if t.loaded != nil {
		t.close()
	}
}

func (t *trial) do(step func() error) {
	if t.err == nil {
		t.err = step()
	}
}

// warmUp takes turns, at least one, whose figures do not count.
func (t *trial) warmUp(length time.Duration, turn func()) {
	progress("warming up %s", t.name)
	defer func(kept results) { t.results = kept }(t.results)
	t.results = newResults(0)
	began := time.Now()
	for turn(); t.err == nil && time.Since(began) < length; {
		turn()
	}
}

func (t *trial) take(m metric, measure func() (float64, error)) {
	t.do(func() error {
		value, err := measure()
		if err == nil {
			t.results.add(m, t.name, value)
			progress("  %-20s %s: %s", t.name, m.title, m.format(value))
		}
		return err
	})
}

func (t *trial) takeMemory(ctx context.Context, m metric) {
	if t.process != nil {
		t.take(m, func() (float64, error) { return t.residentMB(ctx) })
	}
}

func (t *trial) takeLoad(w workload, load func() (*outcome, error)) {
	t.do(func() error {
		o, err := load()
		if err == nil {
			t.results.addLoad(w, t.name, o)
		}
		return err
	})
}
