package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestWhatRecoverFinds(t *testing.T) {
	member := func(group string, voters int, index uint64) server {
		status := &messages.RaftStatus{
			Member: "m", Group: group, Role: messages.RaftFollower, Voters: voters, LastIndex: index,
		}
		return server{addr: "other", isLive: true, status: status}
	}
	empty := member("", 0, 0)
	own := messages.RaftPosition{Group: "g.5.a", Index: 10}
	for name, c := range map[string]struct {
		others []server
		want   finding
	}{
		"nobody answers":                      {[]server{{}, {}}, isUnsure},
		"one is empty, and one is silent":     {[]server{member("", 0, 0), {}}, isUnsure},
		"too few are silent to be a majority": {[]server{empty, empty, empty, {}}, isBestLeft},
		"it is listed alone":                  {nil, isBestLeft},
		"the others are empty":                {[]server{member("", 0, 0), member("", 0, 0)}, isBestLeft},
		"one more of three is left":           {[]server{member("g.5.a", 3, 99), {}}, hasMajority},
		"one more of five is left":            {[]server{member("g.5.a", 5, 10)}, isBestLeft},
		"that one has more":                   {[]server{member("g.5.a", 5, 11)}, isBehind},
		"another has been recovered":          {[]server{member("g.5.a", 3, 10), member("g.6.b", 1, 12)}, isReplaced},
		"another has yet to be recovered":     {[]server{member("g", 3, 99)}, isBestLeft},
		"the others have started from new":    {[]server{member("h", 3, 1), member("h", 3, 1)}, isUnconnected},
	} {
		found, _ := findRecovery(own, append(c.others, server{addr: "own"}))
		require.Equal(t, c.want, found, name)
	}
	found, _ := findRecovery(messages.RaftPosition{}, []server{member("g", 3, 1)})
	require.Equal(t, isEmpty, found)
	found, _ = findRecovery(messages.RaftPosition{Group: "g"}, []server{member("g", 3, 9), empty, {}})
	require.Equal(t, isBehind, found, "a replacement that has only copied KV is no part of a majority")
}
