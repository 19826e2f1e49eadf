//go:build interop

package interop

import (
	"cmp"
	"flag"
	"testing"
)

var switches = flag.Int("switches", 0, "how many switches TestAForcedSwitchUnderLoad makes, if not its default")

// The producer sends 500 messages a second straight to the master, so some arrive in the middle of each switch.
func TestAForcedSwitchUnderLoad(t *testing.T) {
	t.Run("brokers that are notified", func(t *testing.T) { switchUnderLoad(t, cmp.Or(*switches, 20)) })
	// Brokers that require signatures learn of their roles in this way too.
	t.Run("brokers that poll", func(t *testing.T) {
		switchUnderLoad(t, cmp.Or(*switches, 10), "notifyBrokerRoleChanged=false")
	})
}

func switchUnderLoad(t *testing.T, count int, settings ...string) {
	r, s := release(t, "5"), startProxiedSet(t, settings...)
	r.startMember(s)
	r.createTopic(s.servers[0], "orders")
	r.startMember(s)
	s.awaitInSync()

	clients, producers := r.startSteady(), []string{"producer"}
	clients.startJava("hurry", "producer", s.direct, "orders")
	clients.awaitFlow(producers, nil)
	// Each element is the number of sends at the end of a switch.
	var ends []int
	for range count {
		contains(t, ourCommand(t, "switchover", group, "--force", "-n", s.direct), "is now the master")
		s.awaitInSync()
		clients.awaitFlow(producers, nil)
		ends = append(ends, len(clients.read().sends["producer"]))
	}
	clients.awaitFlow(producers, nil)
	clients.stopSending()

	// The consumer starts only now, so that it gets no message from a broker that later drops it.
	clients.startJava("consume", "consumer", s.direct, "orders")
	var lost []int
	defer func() { t.Logf("%d sends; the switches that lost messages lost %v", ends[count-1], lost) }()
	// A broker acknowledges alone a send that it has queued as master and stores as slave. No controller can
	// prevent that, but it is rare. If the successor took its role first, about one switch in three would lose some.
	tolerated := count / 10
	clients.await("the acknowledged messages", func(r record) bool {
		lost = lossesUpTo(r, ends)
		isAfterSwitches := func(number int) bool { return number >= ends[count-1] }
		return len(lost) <= tolerated && r.missing("producer", "consumer", isAfterSwitches) == 0
	})
}

// lossesUpTo cuts the sends into stretches at ends. For each stretch that has lost messages, it returns how many.
func lossesUpTo(r record, ends []int) (lost []int) {
	first := 0
	for _, end := range ends {
		isInStretch := func(number int) bool { return first <= number && number < end }
		if missing := r.missing("producer", "consumer", isInStretch); missing > 0 {
			lost = append(lost, missing)
		}
		first = end
	}
	return lost
}
