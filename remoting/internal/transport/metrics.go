package transport

import (
	"cmp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/actor-namesrv/namesrv/messages"
)

// otherCode is the label of every unknown request code, so that clients cannot add series.
const otherCode = "other"

var (
	latencyBounds = []float64{25e-6, 100e-6, 250e-6, 1e-3, 2.5e-3, 10e-3, 25e-3, 0.1, 0.25, 1, 3}
	// Any other refusal, such as one of the controller's many kinds, counts as "error".
	refusalNames = map[messages.Code]string{
		messages.ErrBusy: "busy", messages.ErrUnsupported: "unsupported", messages.ErrDenied: "denied",
		messages.ErrNoTopic: "no_topic", messages.ErrNotFound: "not_found", messages.ErrNeedsToken: "needs_token",
	}
)

// Metrics counts a port's requests, connections and refusals.
type Metrics struct {
	accepted, idleCloses, heldBack, panics prometheus.Counter
	requests                               *prometheus.CounterVec
	latencies                              *prometheus.HistogramVec
	connections, buffered, refusalsDesc    *prometheus.Desc

	// These are never written to once they are made.
	byCode   map[int64]*codeSeries
	other    *codeSeries
	refusals map[reason]*refusalCounter
}

// codeSeries spares a successful request the search for its series.
type codeSeries struct {
	label     string
	successes prometheus.Counter
	latency   prometheus.Observer
}

// NewMetrics returns the metrics of a port that serves those request codes. Their names start
// with prefix, apart from that of the refusals, which the port shares with its access rules.
func NewMetrics(prefix string, codes []int64, refusals *prometheus.Desc) *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	gauge := func(name, help string) *prometheus.Desc { return prometheus.NewDesc(prefix+name, help, nil, nil) }
	m := &Metrics{
		accepted:   counter("connections_accepted_total", "Accepted connections, probes included."),
		idleCloses: counter("connections_idle_closed_total", "Connections closed for carrying no traffic."),
		heldBack:   counter("requests_held_back_total", "Times that a request waited for memory."),
		panics:     counter("connection_panics_total", "Panics recovered while serving a connection."),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "requests_total", Help: "Requests answered.",
		}, []string{"code", "result"}),
		latencies: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "request_duration_seconds", Buckets: latencyBounds,
			Help: "Time from reading a request to having written its batch's replies.",
		}, []string{"code"}),
		connections:  gauge("connections", "Open connections."),
		buffered:     gauge("buffered_bytes", "Memory that counts against maxBufferedBytes."),
		refusalsDesc: refusals,
		byCode:       map[int64]*codeSeries{},
		refusals:     map[reason]*refusalCounter{},
	}
	m.other = m.newSeries(otherCode)
	for _, code := range codes {
		m.byCode[code] = m.newSeries(strconv.FormatInt(code, 10))
	}
	for _, why := range reasons {
		m.refusals[why] = &refusalCounter{}
	}
	return m
}

func (m *Metrics) newSeries(label string) *codeSeries {
	return &codeSeries{label, m.requests.WithLabelValues(label, "ok"), m.latencies.WithLabelValues(label)}
}

// result is what came of one request. The reply's code is zero for a success.
type result struct {
	requestCode int64
	replyCode   messages.Code
}

func (m *Metrics) record(batch []result, latency time.Duration) {
	for _, r := range batch {
		series := cmp.Or(m.byCode[r.requestCode], m.other)
		series.latency.Observe(latency.Seconds())
		if r.replyCode == 0 {
			series.successes.Inc()
		} else {
			m.requests.WithLabelValues(series.label, cmp.Or(refusalNames[r.replyCode], "error")).Inc()
		}
	}
}

// Collect gives the server's metrics.
func (s *Server) Collect(out chan<- prometheus.Metric) {
	m := s.Metrics
	for _, c := range []prometheus.Collector{m.accepted, m.idleCloses, m.heldBack, m.panics, m.requests, m.latencies} {
		c.Collect(out)
	}
	buffered := s.Limits.Requests.Used() + s.Limits.Replies.Used()
	out <- prometheus.MustNewConstMetric(m.buffered, prometheus.GaugeValue, float64(buffered))
	out <- prometheus.MustNewConstMetric(m.connections, prometheus.GaugeValue, float64(s.connections.Count()))
	for why, counter := range m.refusals {
		count := float64(counter.count.Load())
		out <- prometheus.MustNewConstMetric(m.refusalsDesc, prometheus.CounterValue, count, string(why))
	}
}
