package compare

import (
	"context"
	"errors"
	"fmt"

	"github.com/actor-namesrv/namesrv/bench/internal/report"
)

// measureIdleClients measures by how much a new server grows for each client that has made one lookup.
// With TLS it takes one round, since Java needs half a minute for the handshakes.
func (r *run) measureIdleClients(ctx context.Context) error {
	return inRounds("idle clients", r.rounds, func(round int) error {
		for _, c := range rotated(r.mixContenders(), round) {
			err := r.measureIdleClientsOf(ctx, c, false)
			if err == nil && round == 0 {
				c.name += report.TLSSuffix
				err = r.measureIdleClientsOf(ctx, c, true)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
		return nil
	})
}

func (r *run) measureIdleClientsOf(ctx context.Context, c contender, useTLS bool) error {
	return r.once(ctx, c, tinyFleet(), func(t *trial) error {
		// The first clients also pay for loading code and for starting threads, so they are not counted.
		first := r.clients / 10
		return t.target.WithIdleClients(ctx, first, useTLS, func() error {
			before, beforeErr := t.process.ResidentMB(ctx)
			return t.target.WithIdleClients(ctx, r.clients-first, useTLS, func() error {
				after, afterErr := t.process.ResidentMB(ctx)
				t.record(report.IdleClient, 1000*(after-before)/float64(r.clients-first))
				return errors.Join(beforeErr, afterErr)
			})
		})
	}).err
}
