package migrate

import (
	"context"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

func exportOnline(ctx context.Context, s *cli.Servers) (persistence.KV, error) {
	return cli.AskAny(s, func(api messages.API) (persistence.KV, error) {
		return cli.ReadAllKV(ctx, api, &cli.Progress{Cmd: s.Cmd})
	})
}

// importOnline writes only what differs, so it can be run again after a failure.
func importOnline(ctx context.Context, s *cli.Servers, imported persistence.KV, replace bool) error {
	return cli.ChangeEachAt(s, func(addr string) error {
		current, err := cli.AskAt(s, addr, func(api messages.API) (persistence.KV, error) {
			if err := catchUp(ctx, api); err != nil {
				return nil, err
			}
			if replace {
				return cli.ReadAllKV(ctx, api, &cli.Progress{Cmd: s.Cmd})
			}
			return persistence.FetchKV(ctx, api, slices.Collect(maps.Keys(imported)))
		})
		if err != nil {
			return err
		}
		puts, deletes := changesFrom(current, imported)
		if !replace {
			deletes = nil
		}
		return writeAll(ctx, s, addr, puts, deletes)
	})
}

// catchUp returns once a server serves all that its Raft group has agreed on. A server that is behind
// could otherwise show a value that is gone, and the import would take that key for done. Only a write
// makes a server catch up, so this deletes a key that never exists.
func catchUp(ctx context.Context, api messages.API) error {
	return api.DeleteKV(ctx, messages.RestoreNamespace, "no such key")
}

// haveSameEntries compares all keys and values. An empty namespace counts as a missing one.
func haveSameEntries(a, b persistence.KV) bool {
	puts, deletes := changesFrom(a, b)
	return len(puts)+len(deletes) == 0
}

// changesFrom returns the writes that turn one KV into another.
func changesFrom(current, wanted persistence.KV) (puts, deletes []messages.KVWrite) {
	for namespace, values := range wanted {
		for key, value := range values {
			if old, exists := current[namespace][key]; !exists || old != value {
				puts = append(puts, messages.KVWrite{Namespace: namespace, Key: key, Value: value})
			}
		}
	}
	for namespace, values := range current {
		for key := range values {
			if _, stays := wanted[namespace][key]; !stays {
				deletes = append(deletes, messages.KVWrite{Namespace: namespace, Key: key, Deletes: true})
			}
		}
	}
	return puts, deletes
}
