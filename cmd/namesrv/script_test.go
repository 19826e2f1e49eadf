package main

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more can run at once than there are processors.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))) // The command line can override it.
	testscript.Main(m, map[string]func(){"namesrv": main})
}

// takesLong leaves a test that runs for about ten seconds or more to make test LONG=1.
func takesLong(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes long; run it without -short")
	}
}

// TestScripts runs testdata/*.txtar. Each has two empty name servers, at $A and
// $B, and the command: broker SERVER GROUP ID TOPIC...
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"A", "B"} {
				server := namesrvtest.Start(t)
				env.Setenv(name, server.Addr)
				env.Values[server.Addr] = server
			}
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"broker": func(ts *testscript.TestScript, _ bool, args []string) {
				id, err := strconv.ParseInt(args[2], 10, 64)
				ts.Check(err)
				broker := &messages.RegisterBroker{
					Cluster: "c", Group: args[1], ID: id, Addr: fmt.Sprintf("127.0.0.%d:1091%d", args[1][0]-'a'+1, id),
				}
				for _, name := range args[3:] {
					name = strings.NewReplacer("ESC", "\x1b", "CSI", "\u009b", "NL", "\n").Replace(name)
					broker.Topics = append(broker.Topics, messages.TopicConfig{
						Name: name, ReadQueues: 8, WriteQueues: 4, Perm: 6,
					})
				}
				_, err = ts.Value(args[0]).(*namesrvtest.Server).RegisterBroker(context.Background(), broker)
				ts.Check(err)
			},
		},
	})
}
