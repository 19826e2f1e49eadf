package kvlog

import (
	"context"
	"iter"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/persistence"
)

const (
	joinPatience   = 5 * time.Second // For each entry.
	offerBytes     = 1 << 20
	conflictsShown = 100
)

// join merges this server's KV with the group's, and then has it serve the group's.
// A copy of the group's KV may have keys that have been deleted since, so it is
// offered only to a group that has nothing.
func (l *Log) join(ctx context.Context) error {
	s, err := l.commitPatiently(ctx, entry{}) // To catch up.
	if err != nil {
		return err
	}
	own, membership := l.replica.KV()
	if l.isOffering = l.isOffering || membership.HasOwnKV || len(s.KV) == 0; l.isOffering {
		for part := range parts(own) {
			if _, err := l.commitPatiently(ctx, entry{Member: l.member, Offered: part}); err != nil {
				return err
			}
		}
	}
	if s, err = l.commitPatiently(ctx, entry{Member: l.member, Joined: true}); err != nil {
		return err
	}
	if membership.HasOwnKV {
		l.logConflicts(own, s.KV)
	}
	if err := l.install(ctx, s); err != nil {
		return err
	}
	l.log.Info("this server has the group's KV", zap.String("member", l.member), zap.Int("namespaces", len(s.KV)))
	l.hasCaughtUp.Store(true)
	close(l.joined)
	return nil
}

func (l *Log) commitPatiently(ctx context.Context, e entry) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	s, _, err := l.commit(ctx, e)
	return s, err
}

// parts splits kv into entries of a bounded size.
func parts(kv persistence.KV) iter.Seq[persistence.KV] {
	return func(yield func(persistence.KV) bool) {
		part, size := persistence.KV{}, 0
		for namespace, values := range kv {
			part[namespace] = map[string]string{}
			for key, value := range values {
				if size += len(key) + len(value); size > offerBytes {
					if !yield(part) {
						return
					}
					part, size = persistence.KV{namespace: {}}, len(key)+len(value)
				}
				part[namespace][key] = value
			}
		}
		if len(part) > 0 {
			yield(part)
		}
	}
}

// logConflicts leaves the values out, since they may be secret.
func (l *Log) logConflicts(own, agreed persistence.KV) {
	count := 0
	for namespace, values := range own {
		for key, value := range values {
			if agreed[namespace][key] == value {
				continue
			}
			if count++; count <= conflictsShown {
				l.log.Warn("a key has another value in the group, which counts",
					zap.String("namespace", namespace), zap.String("key", key))
			}
		}
	}
	if count > 0 {
		l.log.Warn("KV had conflicts; this server's former values are in its data folder",
			zap.Int("keys", count), zap.String("file", "kv.snapshot.before-"+l.member))
	}
}
