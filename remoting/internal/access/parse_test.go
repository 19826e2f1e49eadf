package access

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	for content, want := range map[string]string{
		"anonymous=hunter2":                            ":1: anonymous must be one of",
		"\nhunter2":                                    ":2: the key must be",
		"key.ops.secret=hunter2":                       ":1: key.ops.secret needs a line key.ops.role",
		"key.ops.role=admin\nkey.ops.secret=":          ":2: key.ops.secret is empty",
		"network.a.role=read\nnetwork.a.cidr=hunter2":  ":2: network.a.cidr: item 1",
		"key.a.role=read\nkey.a.secret=\\uhunter2":     "line 2",
		"key.a.role=read\nkey.a.secret\\\n  hunter2=1": ":1: key.a.role needs",
	} {
		path := filepath.Join(t.TempDir(), "access")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := Load(path)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
