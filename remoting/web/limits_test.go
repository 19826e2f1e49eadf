package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// recorder is a client that takes each write only when it is asked for.
type recorder struct {
	http.ResponseWriter
	writes  chan []byte
	dropped context.Context
	drop    context.CancelFunc
}

func (r *recorder) Write(data []byte) (int, error) {
	select {
	case r.writes <- append([]byte(nil), data...):
		return len(data), nil
	case <-r.dropped.Done():
		return 0, os.ErrDeadlineExceeded
	}
}

func (*recorder) Flush() {}

func (r *recorder) SetWriteDeadline(deadline time.Time) error {
	if deadline.Before(time.Now()) {
		r.drop()
	}
	return nil
}

func (r *rig) open(path string) *recorder {
	w := &recorder{ResponseWriter: httptest.NewRecorder(), writes: make(chan []byte)}
	w.dropped, w.drop = context.WithCancel(r.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		r.handler.ServeHTTP(w, localRequest(path).WithContext(w.dropped))
	})
	r.t.Cleanup(serving.Wait)
	return w
}

func (r *rig) metric(name string) float64 {
	match := regexp.MustCompile(`\nnamesrv_` + name + ` (.*)`).FindStringSubmatch(r.get("/metrics", http.StatusOK))
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(r.t, err)
	return value
}

func TestClientsThatDoNotReadStayWithinTheShareAndAreDropped(t *testing.T) {
	const clients, valueSize = 5, 1 << 20
	for _, path := range []string{"/api/v1/kv", "/api/v1/events?namespace=n"} {
		r := start(t, func(s *messages.Settings) { s.MaxBufferedBytes, s.StallTimeoutSeconds = 8*valueSize, 3600 })
		require.NoError(t, r.PutKV(t.Context(), "n", "k", strings.Repeat("v", valueSize)))
		for range clients {
			r.open(path)
		}
		most := 0.0
		require.Eventually(t, func() bool {
			most = max(most, r.metric("http_buffered_bytes"))
			return r.metric("http_slow_readers_total") == clients-1 && most > valueSize // Nobody waits for the last.
		}, patience, 10*time.Millisecond, path)
		require.Less(t, most, 1.5*valueSize, path)
		require.Greater(t, len(r.get("/api/v1/kv", http.StatusOK)), valueSize)
	}
}

func TestRoutesAreEncodedAsTheyAreWritten(t *testing.T) {
	r := start(t)
	for group := range 20 {
		broker := &messages.RegisterBroker{Cluster: "c", Group: fmt.Sprint(group), Addr: fmt.Sprint(group)}
		for i := range int32(500) {
			broker.Topics = append(broker.Topics, messages.TopicConfig{Name: fmt.Sprint(i), ReadQueues: i})
		}
		_, err := r.RegisterBroker(t.Context(), broker)
		require.NoError(t, err)
	}
	w := r.open("/api/v1/events?subject=topics")
	text := <-w.writes
	held := r.metric("http_buffered_bytes")
	for !strings.HasSuffix(string(text), "\n\n") {
		chunk := <-w.writes
		require.Less(t, len(chunk), 100<<10)
		text = append(text, chunk...)
	}
	require.Less(t, held, float64(len(text)/10))
	var event messages.Event
	require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(string(text), "id: 20\ndata: ")), &event))
	want := r.View().EventSince(&routing.View{}, nil).Whole().Routes
	require.Equal(t, want, event.Routes)
}

func TestAStreamThatFallsBehindGetsAFreshState(t *testing.T) {
	r := start(t)
	w := r.open("/api/v1/events?namespace=n")
	require.Contains(t, string(<-w.writes), `"kind":"state"`)
	const last = messages.WatchWindow + 10
	for i := range last + 1 {
		require.NoError(t, r.PutKV(t.Context(), "n", "k", strconv.Itoa(i)))
	}
	require.NoError(t, r.Ping(t.Context()))
	for !strings.Contains(string(<-w.writes), `"kind":"lagged"`) {
		continue
	}
	require.Regexp(t, fmt.Sprintf(`"kind":"state".*"k":"%d"`, last), string(<-w.writes))
}
