package routing

import (
	"hash/maphash"

	"github.com/actor-namesrv/namesrv/messages"
)

// A receipt stands for the topics of a registration, for as long as declaring them again
// would change nothing. Nearly every registration repeats the last, and with a receipt
// its topics need not be parsed, which more than halves its cost.
//
// Receipts are not stored. Each is worked out from the group's fingerprints, so whatever
// changes one of its queues also ends the receipt.

// receiptFor returns zero if the tables may not have the topics as they were last declared.
func (s *step) receiptFor(r *messages.RegisterBroker, m *member, takesTopics bool) uint64 {
	type terms struct {
		topics       uint64
		takesTopics  bool
		tenure       tenure
		actingMaster messages.ActingMaster
	}
	t := terms{takesTopics: takesTopics, tenure: m.tenure, actingMaster: r.ActingMaster}
	if takesTopics {
		// With that setting a registration also says which topics there are not.
		if t.topics = s.unchanged[r.Group].sum(); t.topics == 0 || s.Settings.DeleteTopicWithBrokerRegistration {
			return 0
		}
	}
	return maphash.Comparable(queueSeed, t)
}

func (s *step) honoursReceipt(r *messages.RegisterBroker, g *group) bool {
	m := g.holder(r.ID)
	return m != nil && m.key() == BrokerKey{r.Cluster, r.Addr} && r.Receipt == s.receiptFor(r, m, g.takesTopicsFrom(r))
}
