package remoting_test

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var watchOfKV = protocol.WriteWatch(&messages.Watch{Subject: messages.SubjectKV, Namespace: "n"})

func (p *peer) sendFrame(f *wire.Frame) {
	p.t.Helper()
	data, err := f.Append(nil)
	require.NoError(p.t, err)
	p.send(data)
}

func (p *peer) exchange(f *wire.Frame) *wire.Frame {
	p.t.Helper()
	p.sendFrame(f)
	return p.read()
}

// kindsIn takes replies that hold whole events between them.
func kindsIn(t *testing.T, replies ...*wire.Frame) (kinds []messages.EventKind) {
	t.Helper()
	var stream bytes.Buffer
	for _, reply := range replies {
		require.Zero(t, reply.Code, reply.Remark)
		stream.Write(reply.Body)
	}
	for stream.Len() > 0 {
		event, err := protocol.ReadEvent(&stream)
		require.NoError(t, err)
		kinds = append(kinds, event.Kind)
	}
	return kinds
}

func onPipes(t *testing.T, name string, settings []string, test func(*testing.T, *rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { time.Sleep(2 * time.Second) }) // Until protoactor has forgotten any dead letter.
			test(t, start(t, setup{pipes: true, settings: settings}))
		})
	})
}

func TestWatchOverThePort(t *testing.T) {
	state, change := []messages.EventKind{messages.EventState}, []messages.EventKind{messages.EventChange}

	rules := writeFile(t, "access", "anonymous=read\n")
	onPipes(t, "a waiting poll gets no event once its role is gone", []string{
		"accessFile=" + rules,
	}, func(t *testing.T, r *rig) {
		p := r.connect()
		p.exchange(watchOfKV)
		p.sendFrame(protocol.WritePoll(time.Hour))
		require.NoError(t, os.WriteFile(rules, []byte("anonymous=none\n"), 0o600))
		time.Sleep(3 * time.Second)
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", "v"))
		require.Empty(t, kindsIn(t, p.read()))
		requireRefusal(t, p.exchange(protocol.WritePoll(0)), messages.ErrDenied, "needs the role")
	})

	onPipes(t, "a poll waits for an event, and holds up no other request", nil, func(t *testing.T, r *rig) {
		p := r.connect()
		require.Equal(t, state, kindsIn(t, p.exchange(watchOfKV)))
		began := time.Now()
		require.Empty(t, kindsIn(t, p.exchange(protocol.WritePoll(time.Hour))))
		require.Equal(t, 10*time.Second, time.Since(began))

		p.sendFrame(protocol.WritePoll(time.Hour))
		p.requireServed()
		requireRefusal(t, p.exchange(protocol.WritePoll(0)), messages.ErrFailed, "the last poll's reply")
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", "v"))
		require.Equal(t, change, kindsIn(t, p.read()))
		require.Equal(t, 10*time.Second, time.Since(began))

		p.sendFrame(protocol.WritePoll(time.Hour))
		require.NoError(t, p.Close())
		synctest.Wait()
		require.Zero(t, r.ns.Stats().Watches)
	})

	onPipes(t, "a client that does not poll lags", nil, func(t *testing.T, r *rig) {
		p := r.connect()
		p.exchange(watchOfKV)
		for i := range 2 * messages.WatchWindow {
			require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", strconv.Itoa(i)))
		}
		synctest.Wait()
		poll := protocol.WritePoll(0)
		require.Equal(t, slices.Concat(slices.Repeat(change, messages.WatchWindow-1), []messages.EventKind{
			messages.EventLagged,
		}, state),
			kindsIn(t, p.exchange(poll), p.exchange(poll), p.exchange(poll)))
	})

	onPipes(t, "one that stops in the middle of an event is dropped", nil, func(t *testing.T, r *rig) {
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", strings.Repeat("v", 200<<10)))
		p := r.connect()
		_, err := protocol.ReadEvent(bytes.NewReader(p.exchange(watchOfKV).Body))
		require.ErrorIs(t, err, io.EOF)
		require.Greater(t, r.metric("buffered_bytes", ""), 200e3)
		p.requireClosed()
		synctest.Wait()
		require.Zero(t, r.metric("buffered_bytes", ""))
		require.InDelta(t, 1, r.metric("refusals_total", "slow_reader"), 0)
	})

	onPipes(t, "a quiet watch is not taken for idle", []string{
		"serverChannelMaxIdleTimeSeconds=2",
	}, func(t *testing.T, r *rig) {
		p := r.connect()
		p.exchange(watchOfKV)
		for range 5 {
			require.Empty(t, kindsIn(t, p.exchange(protocol.WritePoll(time.Hour))))
		}
	})

	onPipes(t, "a stop ends it", nil, func(t *testing.T, r *rig) {
		p := r.connect()
		p.exchange(watchOfKV)
		p.sendFrame(protocol.WritePoll(time.Hour))
		r.ns.Backend().Family.BeginStop() // Stop would wait for the port, whose pipe has no buffer.
		requireRefusal(t, p.read(), messages.ErrFailed, messages.ErrStopped.Error())
	})

	onPipes(t, "bad requests and long lists are refused", []string{
		"maxBufferedBytes=8388608",
	}, func(t *testing.T, r *rig) {
		listing := func(topics int) *wire.Frame {
			return protocol.WriteWatch(&messages.Watch{
				Subject: messages.SubjectTopics, Topics: slices.Repeat([]string{"some-topic"}, topics),
			})
		}
		p, q := r.connect(), r.connect()
		requireRefusal(t, p.exchange(protocol.WritePoll(0)), messages.ErrFailed, "needs a watch")
		requireRefusal(t, p.exchange(&wire.Frame{Header: watchOfKV.Header, Body: []byte("{}")}),
			messages.ErrFailed, "malformed body")
		requireRefusal(t, p.exchange(protocol.WriteWatch(&messages.Watch{Subject: "x"})),
			messages.ErrFailed, "the subjects are")
		requireRefusal(t, p.exchange(listing(100_000)), messages.ErrFailed, "watch all topics instead")
		require.Equal(t, state, kindsIn(t, p.exchange(listing(10_000))))
		requireRefusal(t, q.exchange(listing(100)), messages.ErrBusy, "maxBufferedBytes")
		require.Equal(t, state, kindsIn(t, p.exchange(watchOfKV)))
		require.Equal(t, state, kindsIn(t, q.exchange(listing(100))))
	})
}
