package consensus

import (
	"context"
	"errors"
	"reflect"

	"github.com/hashicorp/raft"
)

// await waits for one of Raft's futures, which take no context. Raft never answers one
// that is in a queue when it shuts down, so a goroutine that waited for it would stay for
// ever. No setting removes the queue in front of the state machine. Only a future's
// ShutdownCh can end the wait, and its type is not exported, so it is set by reflection.
// If an upgrade of Raft changes that field, this function's test fails.
func await(ctx context.Context, future raft.Future) error {
	ended := make(chan struct{})
	defer context.AfterFunc(ctx, func() { close(ended) })()
	if pending := reflect.ValueOf(future); pending.Kind() == reflect.Pointer { // Others have their answer already.
		pending.Elem().FieldByName("ShutdownCh").Set(reflect.ValueOf(ended))
	}
	err := future.Error()
	if errors.Is(err, raft.ErrRaftShutdown) && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
