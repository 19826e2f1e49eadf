package load_test

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
	"github.com/actor-namesrv/namesrv/messages"
)

var smallShape = load.Shape{Connections: 2, ReadsPerSecond: 5000, Length: 10 * time.Millisecond}

func serve(t *testing.T, name string) load.Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- servers.Serve(t.Context(), name, listener) }()
	t.Cleanup(func() { require.NoError(t, <-served) })
	return load.Server{Addr: listener.Addr().String()}
}

func TestEveryDesignGivesRightRepliesWithLargeFleets(t *testing.T) {
	for _, name := range servers.BuiltIn {
		if name == servers.Floor {
			continue
		}
		t.Run(name, func(t *testing.T) {
			ctx, server := t.Context(), serve(t, name)
			wide, err := load.Register(ctx, server, load.NewFleet(3, 1, 100, 3))
			require.NoError(t, err)
			require.NoError(t, wide.Age(ctx))
			_, err = wide.Churn(ctx, smallShape)
			require.NoError(t, err)
			rush, err := wide.Rush(ctx, smallShape, 5, 100)
			require.NoError(t, err)
			require.Zero(t, rush.Refused)
			require.NoError(t, wide.LearnRoutes(ctx))
			require.ErrorContains(t, wide.CheckReply(1, `{"queueDatas":[]}`), "the route of")
			wide.Close()
			require.NoError(t, server.AwaitEmpty(ctx))

			racks, err := load.Register(ctx, server, load.NewFleet(9, 1, 90, 1))
			require.NoError(t, err)
			defer racks.Close()
			_, err = racks.LoseRack(ctx, smallShape)
			require.NoError(t, err)
			require.True(t, load.IsNoTopic(racks.LearnRoutes(ctx)))
			require.NoError(t, racks.RestoreRack(ctx))
			require.NoError(t, racks.LearnRoutes(ctx))
		})
	}
}

func TestALostWriteIsNoticedInOneProcess(t *testing.T) {
	err := servers.WithTables(servers.Twin, 100, func(tables *load.Tables) error {
		tables.Register = func(*messages.RegisterBroker) error { return nil }
		// The first wrong route ends the turn, long before its length.
		_, err := tables.RunFlatOut(t.Context(), load.Shape{Length: time.Minute}, 10, true)
		return err
	})
	require.ErrorContains(t, err, "is wrong")
}

func TestTheFloorIsKnownByItsReplies(t *testing.T) {
	for _, name := range []string{servers.Floor, servers.Twin} {
		isFloor, err := load.IsFloor(t.Context(), serve(t, name).Addr)
		require.NoError(t, err)
		require.Equal(t, name == servers.Floor, isFloor)
	}
}
