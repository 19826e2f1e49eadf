package wire

import (
	"encoding/binary"
	"errors"
	"strings"
)

// A binary header is:
//
//	i16 code | u8 language | i16 version | i32 opaque | i32 flag | i32 length, remark | i32 length, fields
//
// and each field is:
//
//	i16 length, key | i32 length, value
var errBinaryHeader = errors.New("malformed header: a length points outside it")

func (h *Header) decodeBinary(data []byte) error {
	r := byteReader{data: data}
	h.Code = r.int16()
	language := r.take(1)
	if !r.short {
		h.Language = Language(language[0])
	}
	h.Version, h.Opaque, h.Flag = r.int16(), r.int32(), r.int32()
	h.Remark = r.text(r.int32())
	fields := byteReader{data: r.take(r.int32())}
	for len(fields.data) > 0 && !fields.short {
		if len(h.Fields) == maxFields {
			return errTooManyFields
		}
		key := fields.text(fields.int16())
		h.Fields.Add(key, fields.text(fields.int32()))
	}
	if r.short || fields.short {
		return errBinaryHeader
	}
	return nil
}

func (h *Header) appendBinary(out []byte) []byte {
	be := binary.BigEndian
	out = append(be.AppendUint16(out, uint16(h.Code)), byte(h.Language))
	out = be.AppendUint16(out, uint16(h.Version))
	out = be.AppendUint32(be.AppendUint32(out, uint32(h.Opaque)), uint32(h.Flag))
	out = append(be.AppendUint32(out, uint32(len(h.Remark))), h.Remark...)
	start := len(out)
	out = be.AppendUint32(out, 0)
	for _, field := range h.Fields {
		out = append(be.AppendUint16(out, uint16(len(field.Key))), field.Key...)
		out = append(be.AppendUint32(out, uint32(len(field.Value))), field.Value...)
	}
	return finish(out, start)
}

// byteReader returns zeros once it has run short, so callers check once.
type byteReader struct {
	data  []byte
	short bool
}

func (r *byteReader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.data)) {
		r.data, r.short = nil, true
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *byteReader) int16() int64 {
	b := r.take(2)
	if r.short {
		return 0
	}
	return int64(int16(binary.BigEndian.Uint16(b)))
}

func (r *byteReader) int32() int64 {
	b := r.take(4)
	if r.short {
		return 0
	}
	return int64(int32(binary.BigEndian.Uint32(b)))
}

func (r *byteReader) text(n int64) string { return strings.ToValidUTF8(Borrow(r.take(n)), Replacement) }
