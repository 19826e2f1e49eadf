package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReleaseName(t *testing.T) {
	for version, want := range map[int64]string{
		0: "", 100: "3.x", 317: "4.5.2", 401: "4.9.4", 478: "5.3.3-SNAPSHOT", 479: "5.3.3", 1 << 40: "",
	} {
		require.Equal(t, want, ReleaseName(version))
	}
}
