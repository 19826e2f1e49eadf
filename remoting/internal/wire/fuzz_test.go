package wire

import (
	"encoding/json"
	"fmt"
	"strings"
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
		if frame.Decode(rawFrame(map[bool]Format{true: Binary}[isBinary], header, ""), maxDepth) != nil {
			return
		}
		frame.Format = JSON
		data, err := frame.Append(nil)
		require.NoError(t, err)
		require.True(t, json.Valid(data[PrefixSize:]))
		require.Equal(t, frame.Header, decoded(t, data).Header)
	})
}

// FuzzDecoder compares the stencil with parsing, for a header and a changed copy.
func FuzzDecoder(f *testing.F) {
	for _, header := range append([]string{
		`{"code":105,"extFields":{"topic":"a","x":"y"},"flag":0,"opaque":12,"version":479}`,
		`{"code":105,"opaque":12,"extFields":{"topic":"a"}}`,
		`{"code":105,"opaque":12,"x":{"topic":"a","opaque":12},"extFields":{"topic":"a"}}`,
	}, lenientHeaders...) {
		f.Add(header, `"a"`, `"longer"`)
		f.Add(header, "12", "345")
		f.Add(header, "12", "1e2")
	}
	f.Fuzz(func(t *testing.T, header, old, replacement string) {
		var decoder Decoder
		for _, text := range []string{header, strings.Replace(header, old, replacement, 1), header} {
			var want Frame
			data := rawFrame(JSON, text, "body")
			require.Equal(t, want.Decode(data, maxDepth), decoder.Decode(data, maxDepth))
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(decoder.Frame))
			clear(data)
		}
	})
}
