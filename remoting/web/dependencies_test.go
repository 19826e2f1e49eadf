package web_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever the root module requires, even for a test, raises a host's own version of it.
func TestHostsDoNotInheritWhatOnlyTheNestedModulesNeed(t *testing.T) {
	requirements, err := os.ReadFile("../../go.mod")
	require.NoError(t, err)
	for _, module := range []string{
		"github.com/apache/rocketmq-client-go", "github.com/chromedp/", "github.com/sirupsen/logrus",
	} {
		require.NotContains(t, string(requirements), module)
	}
}
