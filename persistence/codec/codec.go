// Package codec is msgpack that is safe to use on damaged or hostile input. It is for this module's
// own packages, and may change in any release. A host that must encode requests uses
// [github.com/actor-namesrv/namesrv/remoting/gateway.Encode].
package codec

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const maxDepth = 32

// Encode returns value as compact msgpack.
func Encode[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.UseCompactInts(true)
	encoder.SetSortMapKeys(true)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Decode reads the one msgpack value in data.
func Decode[T any](data []byte) (value T, err error) {
	err = DecodeInto(data, &value)
	return value, err
}

// DecodeInto is [Decode] for a caller that has a pointer, and not its type.
func DecodeInto[P any](data []byte, pointer P) (err error) {
	// The library allocates for whatever length the input declares and recurses
	// without a limit, so the input's shape is checked first.
	in := bytes.NewReader(data)
	if err := skip(msgpack.NewDecoder(in), maxDepth); err != nil {
		return fmt.Errorf("malformed msgpack: %w", err)
	}
	if in.Len() > 0 {
		return fmt.Errorf("malformed msgpack: %d bytes after its end", in.Len())
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed msgpack: %v", cause)
		}
	}()
	return msgpack.Unmarshal(data, pointer)
}

func skip(d *msgpack.Decoder, depth int) error {
	code, err := d.PeekCode()
	if err != nil {
		return err
	}
	var items int
	switch {
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		items, err = d.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		items, err = d.DecodeMapLen()
		items *= 2
	case code == msgpcode.FixExt4 || code == msgpcode.FixExt8 || code == msgpcode.Ext8:
		_, err := d.DecodeTime() // A time has one of these three lengths.
		return err
	case msgpcode.IsExt(code):
		return errors.New("the only extension type is the time")
	default:
		return d.Skip()
	}
	if depth == 0 {
		return errors.New("nested too deeply")
	}
	for ; err == nil && items > 0; items-- {
		err = skip(d, depth-1)
	}
	return err
}
