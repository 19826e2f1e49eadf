package main

import (
	"context"
	"strings"
)

// trial is one server with a fleet. It remembers its first error, and measures
// nothing after it.
type trial struct {
	contender
	*process
	*loaded
	results results
	err     error
}

func (r *report) begin(ctx context.Context, c contender) *trial {
	if strings.HasSuffix(c.name, tenfoldSuffix) {
		return r.beginWith(ctx, c, standardFleet(10*r.topics))
	}
	return r.beginWith(ctx, c, standardFleet(r.topics))
}

func (r *report) beginWith(ctx context.Context, c contender, f *fleet) *trial {
	t := &trial{contender: c, results: r.results}
	if t.process, t.err = c.start(ctx); t.err == nil {
		t.loaded, t.err = load(ctx, t.process.addr, f, c.name == floorName)
	}
	return t
}

func (t *trial) end() {
	if t.process != nil {
		t.stop()
		t.close()
	}
}

// take records a figure, unless the metric is warmUp.
func (t *trial) take(m metric, measure func() (float64, error)) {
	if t.err != nil {
		return
	}
	var value float64
	if value, t.err = measure(); t.err == nil && m != warmUp {
		t.results.add(m, t.name, value)
	}
}
