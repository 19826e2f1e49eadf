// Package crossing is for tests only. It makes messages with every field filled, and its own tests check that
// each message arrives as it was sent, through every way into the server.
package crossing

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"

	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/messages"
)

// Messages generates pointers to the struct of a message. It works by reflection, so a new field needs no edit here.
// In about half of the messages, only flags can be zero. If shape is not nil, it may change each struct once that has
// been filled.
func Messages(of reflect.Type, shape func(pointer any)) *rapid.Generator[messages.Message] {
	return rapid.Custom(func(t *rapid.T) messages.Message {
		f := filler{T: t, shape: shape, leavesGaps: rapid.Bool().Draw(t, "leavesGaps")}
		pointer := reflect.New(of)
		f.fillStruct(pointer.Elem())
		message, _ := reflect.TypeAssert[messages.Message](pointer) // The caller has named one.
		return message
	})
}

var (
	awkwardTexts = rapid.SampledFrom([]string{
		"集群😀", `"\`, "\x00\n\r\t", " a ", "#a=b:c;d,", "null", "0", "\u2028\ufeff\ufffd", `\u0041`, "<&>",
	})
	texts = rapid.OneOf(awkwardTexts, rapid.StringN(1, 8, -1))
	// These are the years 2 to 9998, so that JSON can write them in any zone.
	seconds = rapid.Int64Range(-62e9, 2533e8)
)

type filler struct {
	*rapid.T
	shape      func(any)
	leavesGaps bool
}

func (f filler) fillStruct(v reflect.Value) {
	for field, value := range v.Fields() {
		if field.IsExported() && (!f.leavesGaps || rapid.Bool().Draw(f.T, "isSet")) {
			f.fill(value)
		}
	}
	if f.shape != nil {
		f.shape(v.Addr().Interface())
	}
}

func (f filler) fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		instant := time.Unix(seconds.Draw(f.T, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(f.T, "nanoseconds"))
		v.Set(reflect.ValueOf(instant.In(time.FixedZone("", 3600*rapid.IntRange(-12, 12).Draw(f.T, "zone")))))
	case kind == reflect.Struct:
		f.fillStruct(v)
	case kind == reflect.String:
		v.SetString(texts.Draw(f.T, "text"))
	case kind == reflect.Bool:
		v.SetBool(rapid.Bool().Draw(f.T, "flag")) // If all were true, two could be mixed up unnoticed.
	case v.CanInt():
		most := int64(math.MaxInt64) >> (64 - v.Type().Bits())
		v.SetInt(cmp.Or(rapid.Int64Range(-most-1, most).Draw(f.T, "number"), most))
	case v.CanUint():
		most := uint64(math.MaxUint64) >> (64 - v.Type().Bits())
		v.SetUint(cmp.Or(rapid.Uint64Max(most).Draw(f.T, "number"), most))
	case kind == reflect.Pointer:
		v.Set(f.filled(v.Type().Elem()).Addr())
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range f.length() {
			v.SetMapIndex(f.filled(v.Type().Key()), f.filled(v.Type().Elem()))
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		for range f.length() {
			v.Set(reflect.Append(v, f.filled(v.Type().Elem())))
		}
	default:
		panic(fmt.Sprintf("a message has a %v, which nothing here can fill", v.Type()))
	}
}

func (f filler) filled(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	f.fill(v)
	return v
}

func (f filler) length() int {
	if f.leavesGaps {
		return rapid.IntRange(0, 3).Draw(f.T, "length")
	}
	return rapid.IntRange(1, 3).Draw(f.T, "length")
}
