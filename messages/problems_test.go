package messages_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// Alerts and scripts go by these names, so the manual must have each under its severity.
func TestTheManualHasEveryKindOfProblem(t *testing.T) {
	manual, err := os.ReadFile("../docs/operations.md")
	require.NoError(t, err)
	for _, p := range messages.AllProblems() {
		cellsBefore := map[messages.Severity]string{messages.SeverityFailure: "{1}", messages.SeverityWarning: "{2}"}
		inItsColumn := `(?m)^\|([^|\n]*\|)` + cellsBefore[p.Severity] + "[^|\n]*`" + string(p.Kind) + "`"
		require.Regexp(t, inItsColumn, string(manual))
		require.NotEmpty(t, p.Remedy)
	}
}
