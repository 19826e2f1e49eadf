package remoting_test

import (
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

func TestAStopFreesThePortsBeforeItReturns(t *testing.T) {
	for range 20 {
		r := start(t, setup{})
		r.connect().requireServed()
		require.NoError(t, r.ns.Stop(t.Context()))
		again, err := net.Listen("tcp", r.Addr().String())
		require.NoError(t, err)
		require.NoError(t, again.Close())
		require.ErrorIs(t, r.Err(), net.ErrClosed)
	}
}

// failingListener fails each Accept with the error that it has been given, once it has one.
type failingListener struct {
	net.Listener
	failure *atomic.Pointer[error]
}

func (l failingListener) Accept() (net.Conn, error) {
	if failure := l.failure.Load(); failure != nil {
		return nil, *failure
	}
	return l.Listener.Accept()
}

func TestAListenerThatFailsIsReported(t *testing.T) {
	for cause, isForGood := range map[error]bool{net.ErrClosed: true, syscall.EBADF: true, syscall.EMFILE: false} {
		synctest.Test(t, func(t *testing.T) {
			var failure atomic.Pointer[error]
			r := start(t, setup{pipes: true, listener: func(l net.Listener) net.Listener {
				return failingListener{l, &failure}
			}})
			synctest.Wait()
			failure.Store(&cause)
			p := r.connect() // The Accept that is waiting takes it, and the next one fails.
			time.Sleep(time.Minute)
			p.requireServed()
			if !isForGood {
				require.NoError(t, r.Err())
				require.NoError(t, r.ns.Ready())
				return
			}
			<-r.Done()
			require.ErrorIs(t, r.Err(), cause)
			require.ErrorIs(t, r.ns.Ready(), cause)
			require.Equal(t, 1, r.logs.FilterMessageSnippet("a listener has failed").Len())
			r.Close()
			require.NoError(t, r.ns.Ready(), "the host has dealt with it")
		})
	}
}

func TestPeersAndReplicatedKVOutliveTheFirstListener(t *testing.T) {
	var listed [3]net.Listener
	var addrs []string
	for i := range listed {
		listed[i] = listen(t)
		addrs = append(addrs, listed[i].Addr().String())
	}
	var rigs []*rig
	for _, listener := range listed {
		first := start(t, setup{settings: []string{
			"peers=" + strings.Join(addrs, ";"), "replicateKv=true", "kvConfigPath=" + filepath.Join(t.TempDir(), "kv"),
		}})
		_, err := remoting.Serve(listener, first.ns, nil)
		require.NoError(t, err)
		first.Close()
		rigs = append(rigs, first)
	}
	a, b := rigs[0], rigs[1]
	a.await("a leader", func() bool { return a.ns.PutKV(t.Context(), "n", "k", "v") == nil })
	_, err := a.ns.RegisterBroker(t.Context(), master("a"))
	require.NoError(t, err)
	b.await("the broker", func() bool { return len(b.ns.View().Brokers()) == 1 })

	// Only the group knows which of two deletions has had an effect.
	for _, r := range []*rig{b, a} {
		r.await("the deletion", func() bool { return r.ns.DeleteKV(t.Context(), "n", "k") == nil })
	}
	require.NoError(t, a.ns.PutKV(t.Context(), "n", "last", "v"))
	count := func(r *rig, kind messages.AuditKind) int {
		audit, err := r.ns.ListAudit(t.Context(), messages.Page{Search: "=n"}, kind)
		require.NoError(t, err)
		return audit.Total
	}
	b.await("its entry", func() bool { return count(b, messages.AuditDeleteKV) == 1 })
	a.await("its last entry", func() bool {
		audit, err := a.ns.ListAudit(t.Context(), messages.Page{Search: "=last"})
		return err == nil && audit.Total == 1
	})
	require.Zero(t, count(a, messages.AuditDeleteKV))
}

func TestAnAudiencesPortMovesToTheNextListener(t *testing.T) {
	free := listen(t)
	require.NoError(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	r := start(t, setup{
		settings: []string{"addressFile=" + writeFile(t, "addresses", "outside.port="+port+"\n"+outsideMap)},
	})
	second, err := remoting.Serve(listen(t), r.ns, nil)
	require.NoError(t, err)
	defer second.Close()
	r.Close()
	r.dial = dialer(free.Addr())
	r.connect().requireServed()
}

func TestNoReloadIsDropped(t *testing.T) {
	r := start(t, setup{})
	release, read := make(chan struct{}), make(chan int, 3)
	for i := range cap(read) {
		r.Reload(func() (*messages.Settings, error) {
			<-release
			read <- i
			return r.ns.Settings(), nil
		})
	}
	close(release)
	require.Equal(t, []int{0, 1, 2}, []int{<-read, <-read, <-read})
}
