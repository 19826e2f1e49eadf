package manual_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTheTLSFileApplies(t *testing.T) {
	settings := messages.DefaultSettings()
	settings.TLSConfigFile = writeFile(t, "tls.server.mode=enforcing")
	server := serve(t, listen(t), spawn(t, newSystem(t), actors.Config{Settings: settings}))
	_, err := connect(t, server.Addr().String()).GetClusters(t.Context())
	require.Error(t, err, "a plain client was served")
}

func TestTheHandlerJudgesARequestByItsAddressAndItsTLS(t *testing.T) {
	settings := messages.DefaultSettings()
	settings.AccessFile = writeFile(t, "key.ops.role=read\nkey.ops.secret=a-long-secret")
	handler := web.New(spawn(t, newSystem(t), actors.Config{Settings: settings}), nil, web.Config{})
	defer handler.Close()
	status := func(change func(*http.Request)) int {
		request, reply := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.SetBasicAuth("ops", "a-long-secret")
		change(request)
		handler.ServeHTTP(reply, request)
		return reply.Code
	}
	require.Equal(t, http.StatusUnauthorized, status(func(*http.Request) {}))
	require.Equal(t, http.StatusOK, status(func(r *http.Request) { r.RemoteAddr = "127.0.0.1:1" }))
	overTLS := func(r *http.Request) { r.TLS = &tls.ConnectionState{HandshakeComplete: true} }
	require.Equal(t, http.StatusOK, status(overTLS))
}

func TestAHostServesTheConsoleOverTLS(t *testing.T) {
	settings, controllerListener := messages.DefaultSettings(), listen(t)
	settings.EnableControllerInNamesrv, settings.KVConfigPath = true, filepath.Join(t.TempDir(), "kvConfig.json")
	settings.ControllerDLegerPeers, settings.ControllerDLegerSelfID = "n0-"+controllerListener.Addr().String(), "n0"
	ns := spawn(t, newSystem(t), actors.Config{Settings: settings})
	controller, err := remoting.ServeController(controllerListener, ns, nil)
	require.NoError(t, err)
	defer controller.Close()
	server, listener := serve(t, listen(t), ns), listen(t)
	handler := web.New(ns, server, web.Config{Metrics: controller.Metrics()})
	defer handler.Close()
	console := &http.Server{Handler: handler}
	secured, err := handler.Listener(listener)
	require.NoError(t, err)
	go func() { _ = console.Serve(secured) }() // It always fails, once it is closed.
	defer console.Close()

	browser := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	reply, err := browser.Get("https://" + listener.Addr().String() + "/api/v1/overview")
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, http.StatusOK, reply.StatusCode)
}
