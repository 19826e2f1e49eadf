// Package textfile reads text as editors save it, and writes it back in the same encoding.
package textfile

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New(
	"it has NUL bytes, as UTF-16 without a byte order mark and UTF-32 do; save it as UTF-8")

// Decode strips a byte order mark, and converts UTF-16 that starts with one. Other bytes
// are kept as they are, whether or not they are UTF-8.
func Decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if bytes.IndexByte(text, 0) >= 0 {
		return "", errNotText
	}
	return string(text), err
}

// EncodeLike returns text with the encoding and the byte order mark of original.
func EncodeLike(original []byte, text string) ([]byte, error) {
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(original, []byte("\ufeff")):
		return []byte("\ufeff" + text), nil
	}
	return []byte(text), nil
}
