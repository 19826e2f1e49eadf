package wire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzHeader(f *testing.F) {
	for _, header := range lenientHeaders {
		f.Add(header, false)
	}
	f.Add(string((&Header{Code: 100, Fields: Fields{{"key", "k"}, {"value", ""}}}).appendBinary(nil)), true)
	f.Fuzz(func(t *testing.T, header string, isBinary bool) {
		frame := new(Frame)
		if frame.Decode(rawFrame(map[bool]Format{true: Binary}[isBinary], header), maxDepth) != nil {
			return
		}
		frame.Format = JSON
		data, err := frame.Append(nil)
		require.NoError(t, err)
		require.True(t, json.Valid(data[PrefixSize:]))
		require.Equal(t, frame.Header, decoded(t, data).Header)
	})
}
