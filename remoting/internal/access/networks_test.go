package access

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListOfNetworksTakesTheWordsLocalAndPrivate(t *testing.T) {
	callers := []string{"127.0.0.2", "::1", "a Unix socket", "10.1.2.3", "fd00::1", "192.0.2.1"}
	for list, want := range map[string][]string{
		"local":              {"127.0.0.2", "::1", "a Unix socket"},
		"Private":            {"10.1.2.3", "fd00::1"},
		"private, 192.0.2.1": {"10.1.2.3", "fd00::1", "192.0.2.1"},
	} {
		networks, err := ParseNetworks(list)
		require.NoError(t, err)
		var got []string
		for _, caller := range callers {
			if OriginAt(caller).IsIn(networks) {
				got = append(got, caller)
			}
		}
		require.Equal(t, want, got, list)
	}
	_, err := ParseNetworks("private,public")
	require.ErrorContains(t, err, "item 2 must be")
}
