package wire

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const maxDepth = 16

func rawFrame(format Format, header string) []byte {
	out := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)))
	return append(binary.BigEndian.AppendUint32(out, uint32(format)<<24|uint32(len(header))), header...)
}

func decoded(t *testing.T, data []byte) *Frame {
	t.Helper()
	f := &Frame{}
	require.NoError(t, f.Decode(data, maxDepth))
	return f
}

var lenientHeaders = []string{
	`{"code":105,"extFields":{"topic":"7"},"flag":0,"language":"JAVA","opaque":-3,"version":479}`,
	" {\t\"opaque\" : -3, \"new\":[{\"x\":null}], \"remark\":null, \"language\":9, \"version\":479,\n" +
		"\"extFields\":{\"topic\":7,\"gone\":null}, \"code\":105}\n",
	`{"code":"105","extFields":{"\u0074opic":"\u0037"},"language":"go","opaque":-3,"version":479}`,
}

func TestHeadersAreReadLeniently(t *testing.T) {
	for i, header := range lenientHeaders {
		want := Header{Code: 105, Opaque: -3, Version: 479, Fields: Fields{{"topic", "7"}}}
		want.Language = []Language{Java, other, other}[i]
		require.Equal(t, want, decoded(t, rawFrame(JSON, header)).Header)
	}
}

func TestUnreadableFrames(t *testing.T) {
	for _, data := range [][]byte{
		{0, 0, 0, 3, 0, 0, 0}, {0, 0, 0, 4, 0, 0, 0, 9}, rawFrame(2, "{}"), rawFrame(JSON, ""),
		rawFrame(JSON, "[]"),
		rawFrame(JSON, `{"code":1x}`), rawFrame(JSON, `{"code":1}}`),
		rawFrame(JSON, `{"a":`+strings.Repeat("[", 99)),
		rawFrame(Binary, "\x00\x69\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff"),
	} {
		require.Error(t, new(Frame).Decode(data, maxDepth), "%q", data)
	}
}

func TestPlainLengthStopsAtEverySpecialByte(t *testing.T) {
	for c := range 256 {
		for at := range 20 {
			text, want := []byte(strings.Repeat(" !#[]~\x7f", 3)), at
			text[at] = byte(c)
			if c >= ' ' && c < 0x80 && c != '"' && c != '\\' {
				want = len(text)
			}
			require.Equal(t, want, plainLength(string(text)))
		}
	}
}

func TestSignature(t *testing.T) {
	f := &Frame{Header: Header{Fields: Fields{{"b", "2"}, {"a", "1"}}}, Body: []byte("body")}
	f.Sign("key", "secret")
	require.Equal(t, "RO+2E9a0n4A4OVx5POCCEy+V7cw=", f.Fields.Get("Signature")) // HMAC-SHA1 of "key12body", by openssl.
	require.True(t, f.SignedWith("secret"))
	f.Body = nil
	require.False(t, f.SignedWith("secret"))
}
