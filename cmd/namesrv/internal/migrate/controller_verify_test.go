package migrate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func TestVerifyMissesNoGroupThatAControllerRuns(t *testing.T) {
	t.Parallel()
	server := namesrvtest.Start(t)
	for name, epoch := range map[string]int64{"plain": 0, "controlled": 3} {
		_, err := server.RegisterBroker(t.Context(), &messages.RegisterBroker{
			Cluster: "c", Group: name, Addr: fmt.Sprint("127.0.0.1:1", epoch),
			Version: messages.DataVersion{StateVersion: epoch},
		})
		require.NoError(t, err)
	}
	problems, err := outdated(t.Context(), server.API, nil)
	require.NoError(t, err)
	require.Equal(t, []string{"controlled: a controller has elected its master, and the export lacks it"}, problems)
}
