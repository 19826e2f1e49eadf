package main

import (
	"context"
	"fmt"
	"slices"
)

// measureLargeFleets takes the figures of fleets that are old, or in trouble.
func (r *report) measureLargeFleets(ctx context.Context) error {
	for _, measure := range []func(context.Context) error{r.measureWide, r.measureLostRack, r.measureRushes} {
		if err := measure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// largeFleetContenders has Java only with the heap that holds these fleets.
func (r *report) largeFleetContenders() []contender {
	return slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool {
		return c.name != oursName && c.name != baselineName && c.name != javaLargeName
	})
}

// takeTurns measures each trial in each round, and then ends them all.
func (r *report) takeTurns(title string, trials []*trial, measure func(*trial)) error {
	for _, t := range trials {
		defer t.end()
	}
	for round := range r.rounds {
		progress("%s, round %d of %d", title, round+1, r.rounds)
		for _, t := range rotated(trials, round) {
			if measure(t); t.err != nil {
				return fmt.Errorf("%s: %w", t.name, t.err)
			}
		}
	}
	return nil
}
