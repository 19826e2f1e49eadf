package protocol

import (
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/actor-namesrv/namesrv/messages"
)

// checkCarried refuses a request that would arrive as a different one, which the server would then carry out.
func checkCarried(request messages.Request) *messages.Error {
	if heartbeat, ok := request.(*messages.Heartbeat); ok && heartbeat.ForRefusal {
		return messages.ErrUnsupported.With("RocketMQ's protocol has no Heartbeat with ForRefusal")
	}
	if !isUTF8(reflect.ValueOf(request)) {
		const format = "this %T has a text that is not UTF-8, which RocketMQ's protocol cannot carry"
		return messages.ErrFailed.With(fmt.Sprintf(format, request))
	}
	return nil
}

// isUTF8 reports whether every string inside v is valid.
func isUTF8(v reflect.Value) bool {
	isValid := true
	switch v.Kind() {
	case reflect.String:
		return utf8.ValidString(v.String())
	case reflect.Pointer:
		return isUTF8(v.Elem())
	case reflect.Struct:
		for i := 0; isValid && i < v.NumField(); i++ {
			isValid = isUTF8(v.Field(i))
		}
	case reflect.Slice:
		for i := 0; isValid && i < v.Len(); i++ {
			isValid = isUTF8(v.Index(i))
		}
	case reflect.Map:
		for entry := v.MapRange(); isValid && entry.Next(); {
			isValid = isUTF8(entry.Key()) && isUTF8(entry.Value())
		}
	}
	return isValid
}
