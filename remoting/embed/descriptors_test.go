package embed

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestTheConnectionLimitsUseTheDescriptorsAndNoMore(t *testing.T) {
	for _, gateway := range []string{"", "127.0.0.1:0"} {
		for _, available := range []int{64, 256, 1024, 20000, 65536} {
			s := messages.DefaultSettings()
			s.GatewayAddress, s.MaxHTTPConnections = gateway, len(gateway) // Once with no limit.
			require.Greater(t, descriptorsFor(s), available)
			fitConnections(s, available)
			require.LessOrEqual(t, descriptorsFor(s), available)
			s.MaxConnections++
			require.Greater(t, descriptorsFor(s), available)
		}
	}
}
