package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const historyLength = 200

// happening is a broker's arrival or removal.
type happening struct {
	Time   time.Time       `json:"time"`
	Kind   string          `json:"kind"` // "joined" or "left".
	Reason messages.Reason `json:"reason,omitempty"`
	Broker messages.Broker `json:"broker"`
}

// startHistory keeps the latest happenings, so that the console can show what
// took place before it was opened. It returns once the watch has begun.
func (h *Handler) startHistory() {
	h.history.Store(&[]happening{})
	begun := make(chan struct{}, 1)
	h.goroutines.Go(func() {
		defer close(begun)
		ids := seats{}
		for event, err := range h.ns.Watch(h.closed, &messages.Watch{Subject: messages.SubjectBrokers}) {
			if err != nil {
				return
			}
			if news := ids.apply(event, time.Now()); len(news) > 0 {
				slices.Reverse(news)
				news = append(news, *h.history.Load()...)
				h.history.Store(new(news[:min(len(news), historyLength)]))
			}
			if len(begun) == 0 {
				begun <- struct{}{}
			}
		}
	})
	<-begun
}

// seats is each broker's id, which tells a join from a mere change.
type seats map[routing.BrokerKey]int64

func (s seats) apply(event *messages.Event, now time.Time) (news []happening) {
	key := func(b messages.Broker) routing.BrokerKey { return routing.BrokerKey{Cluster: b.Cluster, Addr: b.Addr} }
	if event.Kind == messages.EventState {
		clear(s)
	}
	for _, departure := range event.Departed {
		delete(s, key(departure.Broker))
		news = append(news, happening{now, "left", departure.Reason, departure.Broker})
	}
	for _, b := range event.Brokers {
		if id, known := s[key(b)]; event.Kind == messages.EventChange && (!known || id != b.ID) {
			news = append(news, happening{Time: now, Kind: "joined", Broker: b})
		}
		s[key(b)] = b.ID
	}
	return news
}

func (h *Handler) recentHistory(*http.Request) (map[string][]happening, error) {
	return map[string][]happening{"history": *h.history.Load()}, nil
}
