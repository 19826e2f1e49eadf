package properties

import (
	"encoding/binary"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func notepad(text string) string {
	out := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = binary.LittleEndian.AppendUint16(out, unit)
	}
	return string(out)
}

// Each has port=1 and path=/数/😀.
var asPeopleSaveThem = map[string]string{
	"clean":         "port=1\npath=/数/😀\n",
	"CRLF and BOM":  "\ufeffport=1\r\npath=/数/😀\r\n",
	"CR":            "port=1\rpath=/数/😀",
	"UTF-16":        notepad("# 端口\r\nport=1\r\npath=/数/😀\r\n"),
	"GBK comment":   "# \xb6\xcb\xbf\xda\x95\\\nport=1\n! too\npath=/数/😀",
	"separators":    "  port : 1  \npath\t/数/😀\u00a0\n",
	"continuations": "po\\\r\n  rt=1\r\npath=/数\\\r\n\t/😀",
	"escapes":       "port=\\1\npath=\\/\\u6570/\\uD83D\\ude00",
	"repeated":      "port=2\npath=/数/😀\nport=1",
}

func values(t *testing.T, data []byte) map[string]string {
	t.Helper()
	entries, err := Parse(data)
	require.NoError(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		found[entry.Key] = entry.Value
	}
	return found
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range asPeopleSaveThem {
		require.Equal(t, map[string]string{"port": "1", "path": "/数/😀"}, values(t, []byte(text)), name)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	_, err := Parse([]byte("a=1\\\n2\n\npath=C:\\users"))
	require.ErrorContains(t, err, `line 4: "path"`)
}

func TestUTF16NeedsItsByteOrderMark(t *testing.T) {
	_, err := Parse([]byte(notepad("# A comment.\r\nport=1")[2:]))
	require.ErrorContains(t, err, "UTF-16 without a byte order mark")
}

func TestAnEditKeepsTheEncoding(t *testing.T) {
	for before, after := range map[string]string{
		notepad("a=1\r\n"):        notepad("a=2\r\n"),
		"\xfe\xff\x00a\x00=\x001": "\xfe\xff\x00a\x00=\x002",
		"\ufeff# \xb6\xcb\na=1":   "\ufeff# \xb6\xcb\na=2",
	} {
		edited, err := edit([]byte(before), map[string]string{"a": "2"})
		require.NoError(t, err)
		require.Equal(t, after, string(edited))
	}
}

func FuzzEdit(f *testing.F) {
	for _, text := range asPeopleSaveThem {
		f.Add([]byte(text), "port", " 2 ")
		f.Add([]byte(text+"\\"), "new key", "a\nb")
	}
	f.Fuzz(func(t *testing.T, data []byte, key, value string) {
		if _, err := Parse(data); err != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return
		}
		want := values(t, data)
		want[key] = value
		edited, err := edit(data, map[string]string{key: value})
		require.NoError(t, err)
		require.Equal(t, want, values(t, edited))
	})
}
