package remoting

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACodeWithoutARoleIsNeverServed(t *testing.T) {
	require.ErrorContains(t, table{7: {serve: unknownRequest.serve}}.check(), "request 7 is not declared")
}
