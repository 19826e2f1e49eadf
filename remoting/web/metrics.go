package web

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// Metrics returns a collector of every namesrv_ metric, for a host's own registry.
// It includes those of the TCP server, so do not register that one's as well. It
// leaves out Go's, the process's and [Config.Metrics]. To register several name
// servers, give each a label with [prometheus.WrapRegistererWith].
func (h *Handler) Metrics() prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		h.collectRoutes(out)
		h.collectFleet(out)
		h.collectPeers(out)
		h.collectController(out)
		h.collectActors(out)
		h.collectHTTP(out)
		if h.server != nil {
			h.server.Metrics().Collect(out)
		} else {
			h.policy.Collect(out, "namesrv_", false)
		}
	})
}

func (h *Handler) metricsPage(extra prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), h.Metrics())
	if extra != nil {
		registry.MustRegister(extra)
	}
	// A scrape copies every broker, so scrapes share one processor. The reply is small, and does
	// not wait for memory: it is needed most when there is none.
	gather := func() (families []*dto.MetricFamily, err error) {
		h.memory.OnOneProcessor(func() { families, err = registry.Gather() })
		return families, err
	}
	return promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{})
}

// samples takes metrics. Their labels must come from a fixed set, the settings or the
// controller's store, never from just any request.
type samples chan<- prometheus.Metric

func (out samples) gauge(name, help string, value float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("namesrv_"+name, help, nil, labels), prometheus.GaugeValue, value)
}

func (out samples) flag(name, help string, isSet bool, labels prometheus.Labels) {
	var value float64
	if isSet {
		value = 1
	}
	out.gauge(name, help, value, labels)
}

func (out samples) counter(name, help string, value uint64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("namesrv_"+name, help, nil, labels), prometheus.CounterValue, float64(value))
}

func (h *Handler) collectRoutes(out samples) {
	view := h.ns.View()
	brokers, groups := liveBrokers(view), view.Groups()
	var provisional, masters, oldest, mostSpent float64
	for _, b := range brokers {
		if b.Provisional {
			provisional++
		}
		if b.ID == messages.MasterID {
			masters++
		}
		oldest, mostSpent = max(oldest, b.HeartbeatAge), max(mostSpent, b.HeartbeatAge/b.Timeout.Seconds())
	}
	out.flag("ready", "1 while /readyz succeeds.", h.readiness() == nil, nil)
	out.gauge("brokers", "Registered brokers.", float64(len(brokers)), nil)
	out.gauge("groups", "Broker groups.", float64(len(groups)), nil)
	out.gauge("topics", "Topics that have a route.", float64(view.TopicCount()), nil)
	out.gauge("groups_without_master", "Groups with no broker of id 0.", float64(len(groups))-masters, nil)
	out.gauge("provisional_brokers", "Brokers from a snapshot or a lost peer that have not registered in full since.", provisional, nil)
	out.gauge("heartbeat_age_max_seconds", "The longest that any broker has now been silent.", oldest, nil)
	out.gauge("heartbeat_age_max_ratio", "The largest share of its timeout that any broker has now been silent for.", mostSpent, nil)
}

// collectFleet has a series for each audience of the addressFile.
func (h *Handler) collectFleet(out samples) {
	fleet, err := ask[*messages.Fleet](h, &messages.GetFleet{})
	if err != nil {
		return
	}
	var wiped float64
	for _, g := range fleet.Groups {
		wiped += float64(min(g.WipedTopics, 1))
	}
	out.gauge("drained_groups", "Groups that are drained.", float64(len(fleet.Drained)), nil)
	out.gauge("wiped_groups", "Groups with a master whose write permission is wiped, for any topic.", wiped, nil)
	out.gauge("lost_groups", "Groups that have lost their last broker within the last hour.", float64(len(fleet.Lost)), nil)
	for audience, addrs := range fleet.Unmapped {
		out.gauge("unmapped_brokers", "Brokers that the addressFile does not map for an audience.", float64(len(addrs)), prometheus.Labels{"audience": audience})
	}
}

// collectPeers has a series for each address in the setting peers.
func (h *Handler) collectPeers(out samples) {
	status, isRunning := h.ns.Query(&messages.GetStatus{}).(*messages.Status)
	if !isRunning {
		return
	}
	out.flag("cold", "1 while the server, having started without routes, may not have heard from every broker.", status.Cold, nil)
	out.gauge("second_hand_brokers", "Brokers that are known only through a peer.", float64(status.SecondHand), nil)
	for _, peer := range status.Peers {
		if peer.State == messages.PeerSelf {
			continue
		}
		out.flag("peer_followed", "1 while a peer's changes arrive as they happen.", peer.State == messages.PeerFollowed, prometheus.Labels{"peer": peer.Addr})
		for about, age := range map[string]time.Duration{"routes": peer.RoutesDifferFor, "kv": peer.KVDiffersFor} {
			out.gauge("peer_disagreement_seconds", "For how long a peer has had other routes or KV.", age.Seconds(), prometheus.Labels{"peer": peer.Addr, "about": about})
		}
	}
	if status.KV != nil {
		out.raftGroup(status.KV, prometheus.Labels{"group": "kv"})
	}
}

func (out samples) raftGroup(status *messages.RaftStatus, labels prometheus.Labels) {
	out.flag("raft_is_leader", "1 on the leader of a Raft group.", status.Role == messages.RaftLeader, labels)
	out.flag("raft_has_leader", "1 while a Raft group has a leader, and so takes writes.", status.Leader != "", labels)
	out.flag("raft_whole", "1 while a Raft group has a leader, its voters are the listed servers, and none has failed to write.", status.Problem == "", labels)
	out.gauge("raft_voters", "Members of a Raft group that have a vote.", float64(status.Voters), labels)
}

func (h *Handler) collectActors(out samples) {
	stats := h.ns.Stats()
	out.gauge("channel_actors", "Connections and actors that own brokers.", float64(stats.Channels), nil)
	out.gauge("watches", "Live watches.", float64(stats.Watches), nil)
	out.flag("data_read_only", "1 if the data folder cannot be used, so that KV writes are refused.", stats.ReadOnly, nil)
	for reason, n := range stats.Departures {
		out.counter("evictions_total", "Brokers removed from the routes.", n, prometheus.Labels{"reason": string(reason)})
	}
	for name, depth := range stats.MailboxDepth {
		out.gauge("mailbox_depth", "Messages waiting for an actor.", float64(depth), prometheus.Labels{"actor": name})
	}
	for name, late := range stats.Late {
		out.counter("actor_late_seconds_total", "Time for which an actor has been a second or more behind.", uint64(late.Seconds()), prometheus.Labels{"actor": name})
	}
	for name, n := range stats.Restarts {
		out.counter("actor_restarts_total", "Panics that an actor has recovered from.", n, prometheus.Labels{"actor": name})
	}
	for kind, s := range map[string]actors.SnapshotStats{"kv": stats.KVSnapshots, "routes": stats.RouteSnapshots, "audit": stats.AuditSnapshots} {
		labels := prometheus.Labels{"kind": kind}
		out.counter("snapshot_failures_total", "Snapshots that could not be written.", s.Failures, labels)
		out <- prometheus.MustNewConstSummary(
			prometheus.NewDesc("namesrv_snapshot_duration_seconds", "Time spent writing snapshots.", nil, labels), s.Attempts, s.Time.Seconds(), nil)
	}
}

func (h *Handler) collectHTTP(out samples) {
	out.gauge("http_buffered_bytes", "Memory of HTTP's replies and streams that counts against maxBufferedBytes.", float64(h.memory.Used()), nil)
	out.counter("http_slow_readers_total", "HTTP clients that were dropped for not reading.", h.slowReaders.Load(), nil)
}
