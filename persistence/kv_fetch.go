package persistence

import (
	"context"
	"errors"

	"github.com/actor-namesrv/namesrv/messages"
)

// FetchKV reads the named namespaces from a running server. It leaves out those that the server lacks.
func FetchKV(ctx context.Context, api messages.API, names []string) (KV, error) {
	kv := KV{}
	for _, name := range names {
		values, err := api.ListKV(ctx, name)
		if err == nil {
			kv[name] = values
		} else if !errors.Is(err, messages.ErrNotFound) {
			return nil, err
		}
	}
	return kv, nil
}
