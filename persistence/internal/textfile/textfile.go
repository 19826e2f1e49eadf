// Package textfile reads text as editors save it, and writes it back alike.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
)

// Encoding is how a file's text was stored.
type Encoding struct {
	bom   []byte
	utf16 interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
}

// Decode strips a byte order mark and converts UTF-16. Other bytes are kept as
// they are, whether or not they are UTF-8.
func Decode(data []byte) (string, Encoding, error) {
	var e Encoding
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		e.bom = data[:3]
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return "", e, errors.New("it is UTF-32; save it as UTF-8")
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		e.bom, e.utf16 = data[:2], binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		e.bom, e.utf16 = data[:2], binary.BigEndian
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		e.utf16 = binary.LittleEndian
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		e.utf16 = binary.BigEndian
	}
	data = data[len(e.bom):]
	if e.utf16 == nil {
		return string(data), e, nil
	}
	if len(data)%2 != 0 {
		return "", e, errors.New("it starts as UTF-16 but has an odd number of bytes; save it as UTF-8")
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = e.utf16.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units)), e, nil
}

// Encode is the reverse of Decode.
func (e Encoding) Encode(text string) []byte {
	out := bytes.Clone(e.bom)
	if e.utf16 == nil {
		return append(out, text...)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = e.utf16.AppendUint16(out, unit)
	}
	return out
}
