package manual_test

import (
	"path/filepath"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/remoting/embed"
)

func TestAHostStartsAWholeServerFromAFile(t *testing.T) {
	file := writeFile(t, "bindAddress=127.0.0.1\nlistenPort=0\ngatewayAddress=127.0.0.1:0\n"+
		"kvConfigPath="+filepath.Join(t.TempDir(), "kvConfig.json"))
	level := zap.NewAtomicLevel()
	config := embed.Config{
		SettingsFile: file, Parent: newSystem(t).Root, Logger: zap.NewNop(), LogLevel: &level, AllowReadOnly: true,
		Metrics: prometheus.NewRegistry(), Version: "1.0",
	}
	require.NoError(t, embed.Check(config))
	server, err := embed.Start(config)
	require.NoError(t, err)
	defer server.Close()
	receive(t, server.Started())
	receive(t, server.Ready())
	server.Reload()

	require.NoError(t, connect(t, server.Addr).PutKV(t.Context(), "features", "retries", "3"))
	require.NotEmpty(t, server.HTTPAddr)
	require.NotEmpty(t, server.GatewayAddr)
	require.Empty(t, server.ControllerAddr)
	server.Close()
	require.NoError(t, receive(t, server.Err()))
}
