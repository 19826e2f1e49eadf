package clients

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAFloodOfNamesIsBoundedAndSparesTheMostAsked(t *testing.T) {
	m, now := missing{}, time.Unix(0, 0)
	exists := func(topic string) bool { return strings.HasPrefix(topic, "came-since-") }
	for i := range 60 * keptTopics {
		m.count("came-since-"+strconv.Itoa(i%keptTopics), "early", now, exists)
	}
	for i := range 50 {
		m.count("often", strconv.Itoa(i%7), now, exists)
	}
	for i := range 10 * keptTopics {
		m.count(strconv.Itoa(i), "scanner", now, exists)
		require.LessOrEqual(t, len(m), 2*keptTopics)
	}
	require.EqualValues(t, 50, m["often"].Lookups)
	require.Equal(t, []string{"0", "6", "5", "4", "3"}, m["often"].Askers)
}
