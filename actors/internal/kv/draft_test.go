package kv

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/persistence"
)

func TestADraftKeepsItsSizeAndDigestExact(t *testing.T) {
	generate.FixSeed()
	text := rapid.SampledFrom([]string{"", "a", "bb"})
	rapid.Check(t, func(t *rapid.T) {
		view := &View{}
		for _, next := range rapid.SliceOf(rapid.MapOf(text, rapid.MapOf(text, text))).Draw(t, "states") {
			earlier, earlierValues := view, view.Copy("a")
			view = view.becoming(next).finish()
			size, digest := 0, uint64(0)
			for name, values := range next {
				size += len(name)
				for key, value := range values {
					size += len(key) + len(value)
					digest += persistence.HashOf(name, key, value)
				}
			}
			require.Equal(t, persistence.KV(next), view.namespaces)
			require.Equal(t, size, view.size)
			require.Equal(t, digest, view.digest)
			require.Equal(t, earlierValues, earlier.Copy("a"))
		}
	})
}
