package remoting_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	budget        = 4 << 20
	budgetSetting = "maxBufferedBytes=4MiB"
)

// busyBackend takes a while over each registration, and counts how many it has at once.
type busyBackend struct {
	*actors.NameServer
	delay time.Duration
	queue *atomic.Int64
}

type busySession struct {
	actors.Session
	backend busyBackend
}

func (b busyBackend) Connect(p actors.Peer) actors.Session {
	return busySession{b.NameServer.Connect(p), b}
}

func (s busySession) Submit(request messages.Request, respond func(messages.Reply)) {
	if _, registers := request.(*messages.RegisterBroker); !registers {
		s.Session.Submit(request, respond)
		return
	}
	s.backend.queue.Add(1)
	s.Session.Submit(request, func(reply messages.Reply) {
		time.AfterFunc(s.backend.delay, func() {
			s.backend.queue.Add(-1)
			respond(reply)
		})
	})
}

func startBusy(t *testing.T, delay time.Duration) (*rig, *atomic.Int64) {
	t.Helper()
	queue := &atomic.Int64{}
	busy := func(ns *actors.NameServer) remoting.StandIn {
		return remoting.StandIn{Connect: busyBackend{ns, delay, queue}.Connect}
	}
	return start(t, setup{pipes: true, settings: []string{budgetSetting}, standIn: busy}), queue
}

// offer sends data on a new connection, and does not wait for it to be read.
func (r *rig) offer(data []byte) *peer {
	p := r.connect()
	var sending sync.WaitGroup
	sending.Go(func() { _, _ = p.Write(data) })
	r.t.Cleanup(func() {
		_ = p.Close()
		sending.Wait()
	})
	return p
}

// deflated makes a registration one of so many topics, in the compressed form.
func deflated(topics int) func(*wire.Frame) {
	text := func(out []byte, s string) []byte {
		return append(binary.BigEndian.AppendUint32(out, uint32(len(s))), s...)
	}
	plain := binary.BigEndian.AppendUint32(text(nil, "{}"), uint32(topics))
	for i := range topics {
		plain = text(plain, fmt.Sprint(i, " 8 8 6 SINGLE_TAG"))
	}
	var body bytes.Buffer
	w := zlib.NewWriter(&body)
	_, _ = w.Write(binary.BigEndian.AppendUint32(text(plain, "[]"), 0))
	_ = w.Close()
	return func(f *wire.Frame) {
		f.Body, f.Version = body.Bytes(), 413
		padded(0)(f)
	}
}

func TestAFleetThatRegistersAtOnceTakesTurns(t *testing.T) {
	for name, form := range map[string]func(*wire.Frame){
		"small": padded(10 << 10), "large": padded(200 << 10), "larger than the requests' part": padded(3 << 20),
		"compressed": deflated(14000),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, queue := startBusy(t, 100*time.Millisecond)
				var fleet []*peer
				for i := range 30 {
					fleet = append(fleet, r.offer(frameOf(t, master(fmt.Sprint(i)), form)))
				}
				var reading sync.WaitGroup
				var accepted atomic.Int64
				for _, p := range fleet {
					reading.Go(func() {
						if reply, err := wire.ReadFrame(p, 1<<20); err == nil && reply.Code == 0 {
							accepted.Add(1)
						}
					})
				}
				other := r.connect()
				for began := time.Now(); time.Since(began) < 4*time.Second; time.Sleep(50 * time.Millisecond) {
					synctest.Wait()
					now := time.Now()
					other.requireServed()
					require.Zero(t, other.ask(&messages.Heartbeat{}).Code)
					require.Zero(t, time.Since(now))
					require.LessOrEqual(t, r.metric("buffered_bytes", ""), float64(budget+len(fleet)*4096))
					require.LessOrEqual(t, queue.Load(), int64(max(2, runtime.GOMAXPROCS(0)/2)))
				}
				reading.Wait()
				require.EqualValues(t, len(fleet), accepted.Load())
				require.Zero(t, r.metric("buffered_bytes", ""))
			})
		})
	}
}

func TestPeersThatNeverGoOnCannotBlockTheRest(t *testing.T) {
	for _, c := range []struct {
		sent           int
		later, longest time.Duration
	}{
		{sent: 100},
		{sent: 5000},
		{sent: 900 << 10},
		// This leaves no room. The eight get their time one after the other, and a late request waits for all.
		{sent: 1800 << 10, longest: 5200 * time.Millisecond},
		{sent: 1800 << 10, later: time.Second, longest: 16 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, setup{pipes: true, settings: []string{budgetSetting}})
			data := frameOf(t, master("stalled"), padded(1900<<10))
			for range 8 {
				r.offer(data[:c.sent])
			}
			synctest.Wait()
			time.Sleep(c.later)
			began := time.Now()
			require.Zero(t, r.offer(frameOf(t, master("a"), padded(200<<10))).read().Code)
			require.LessOrEqual(t, time.Since(began), c.longest, "%+v", c)
		})
	}
}

func TestAShortStallOfTheNetworkCostsNobodyTheirRegistration(t *testing.T) {
	const brokers = 160
	for sent, stall := range map[int]time.Duration{300 << 10: 2 * time.Second, 1500 << 10: 4 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, setup{pipes: true})
			var fleet sync.WaitGroup
			var accepted atomic.Int64
			networkIsBack := time.Now().Add(stall)
			for i := range brokers {
				p, data := r.connect(), frameOf(t, master(fmt.Sprint(i)), padded(1900<<10))
				fleet.Go(func() {
					_, _ = p.Write(data[:sent])
					time.Sleep(time.Until(networkIsBack))
					_, _ = p.Write(data[sent:])
				})
				fleet.Go(func() {
					if reply, err := wire.ReadFrame(p, 1<<20); err == nil && reply.Code == 0 {
						accepted.Add(1)
					}
				})
			}
			fleet.Wait()
			require.EqualValues(t, brokers, accepted.Load(), "after %d bytes", sent)
		})
	}
}

func TestATrickleKeepsItsMemoryOnlyWhileNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, settings: []string{budgetSetting}})
		data := frameOf(t, master("a"), padded(1900<<10))
		slow := r.connect()
		slow.send(data[:1<<20])
		const drops = 300
		for i := range drops {
			time.Sleep(100 * time.Millisecond)
			slow.send(data[1<<20+i:][:1])
		}
		require.Zero(t, r.metric("refusals_total", ""))
		other := r.offer(data)
		requireRefusal(t, slow.read(), messages.ErrBusy, "too slowly")
		require.Zero(t, other.read().Code)
		slow.send(data[1<<20+drops:])
		slow.requireServed()
	})
}

func TestWhileOthersWaitARequestMustArriveInTimeForThem(t *testing.T) {
	for perSecond, inTime := range map[int]bool{50 << 10: false, 200 << 10: true} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, setup{pipes: true, settings: []string{budgetSetting}})
			data := frameOf(t, master("a"), padded(1900<<10))
			slow := r.connect()
			slow.send(data[:300<<10])
			var sending sync.WaitGroup
			defer sending.Wait()
			sending.Go(func() {
				for part := range slices.Chunk(data[300<<10:], perSecond/10) {
					time.Sleep(100 * time.Millisecond)
					_, _ = slow.Write(part)
				}
			})
			synctest.Wait()
			other := r.offer(data)
			require.Equal(t, inTime, slow.read().Code == 0)
			require.Zero(t, other.read().Code)
		})
	}
}

func TestLongValuesWaitForRoomAsListsDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, settings: []string{budgetSetting}})
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", strings.Repeat("v", 500<<10)))
		for range 20 {
			r.offer(frameOf(t, &messages.GetKV{Namespace: "n", Key: "k"}))
		}
		synctest.Wait()
		require.Less(t, r.metric("buffered_bytes", ""), budget/2.0)
	})
}

func TestALargeRequestIsNotStarvedByLaterSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := startBusy(t, 100*time.Millisecond)
		small := frameOf(t, master("small"), padded(200<<10), oneWay)
		for range 4 {
			r.offer(bytes.Repeat(small, 50))
		}
		synctest.Wait()
		began := time.Now()
		require.Zero(t, r.offer(frameOf(t, master("large"), padded(3<<20))).read().Code)
		require.Less(t, time.Since(began), 2*time.Second, "the small ones take 10 s in all")
	})
}

func TestOnlyAHopelessWaitIsRefusedAndItsBrokerIsNotSilent(t *testing.T) {
	for _, size := range []int{0, 1 << 20} { // It waits for a turn, or for memory.
		synctest.Test(t, func(t *testing.T) {
			r, _ := startBusy(t, time.Minute)
			broker := master("a")
			broker.Timeout = 5 * time.Second
			_, err := r.ns.RegisterBroker(t.Context(), broker)
			require.NoError(t, err)
			for range 2 + runtime.GOMAXPROCS(0) {
				r.offer(frameOf(t, master("b"), padded(size)))
			}
			synctest.Wait()
			began, p := time.Now(), r.offer(frameOf(t, broker, padded(size)))
			for range 4 {
				time.Sleep(4 * time.Second)
				require.NoError(t, r.ns.Heartbeat(t.Context(), &messages.Heartbeat{Cluster: "c", Addr: "a"}))
			}
			requireRefusal(t, p.read(), messages.ErrBusy, "maxBufferedBytes")
			require.Equal(t, 20*time.Second, time.Since(began))
			time.Sleep(4 * time.Second)
			require.Equal(t, "a", r.ns.View().Brokers()[0].Addr)
		})
	}
}

func TestRepliesStayInTheirShareAndNeverCrowdOutBrokers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, settings: []string{budgetSetting}})
		for i := range 1000 {
			require.NoError(t,
				r.ns.PutKV(t.Context(), messages.OrderNamespace, fmt.Sprint(i), strings.Repeat("v", 1000)))
		}
		list := &messages.ListKV{Namespace: messages.OrderNamespace}
		for range 20 {
			r.offer(frameOf(t, list))
		}
		synctest.Wait()
		require.Less(t, r.metric("buffered_bytes", ""), budget/2.0)
		began := time.Now()
		require.Greater(t, len(r.offer(frameOf(t, master("a"), padded(1900<<10))).read().Body), 1000*1000)
		require.Zero(t, time.Since(began))
		require.Zero(t, r.connect().ask(list).Code, "those that do not read are dropped to make room")
		require.InDelta(t, 20, r.metric("refusals_total", "slow_reader"), 0)
	})
}

func TestMemoryForRequestsInFlightFollowsUse(t *testing.T) {
	r := start(t, setup{settings: []string{"maxRequestsInFlight=65536"}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	const brokers = 50
	for i := range brokers {
		require.Zero(t, r.connect().ask(master(fmt.Sprint(i))).Code)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, (after.TotalAlloc-before.TotalAlloc)/brokers, uint64(200<<10))
}
