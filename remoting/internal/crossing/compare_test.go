package crossing

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// difference is one value that has not arrived as it was sent.
type difference struct {
	fields []string // These lead to it, as in Route.Groups, Group.Members, Member.Addr.
	text   string
}

// Nil and empty are the same list or map, except in these fields, where package messages gives nil a meaning.
var nilMatters = []string{"Registered.OrderConfs", "Status.Controller"}

func differences(sent, got messages.Message) []difference {
	if reflect.TypeOf(sent) != reflect.TypeOf(got) {
		return []difference{{text: fmt.Sprintf("%#v has become %#v", sent, got)}}
	}
	return compare(nil, reflect.ValueOf(sent), reflect.ValueOf(got))
}

func compare(fields []string, sent, got reflect.Value) (found []difference) {
	switch kind := sent.Kind(); {
	case !isAlike(fields, sent, got):
		return []difference{{fields, fmt.Sprintf("%v: %#v has become %#v", fields, sent, got)}}
	case kind == reflect.Pointer && !sent.IsNil():
		return compare(fields, sent.Elem(), got.Elem())
	case kind == reflect.Struct:
		return compareStructs(fields, sent, got)
	case kind == reflect.Slice:
		for i := range sent.Len() {
			found = append(found, compare(fields, sent.Index(i), got.Index(i))...)
		}
	case kind == reflect.Map:
		for key, value := range sent.Seq2() {
			found = append(found, compare(fields, value, got.MapIndex(key))...)
		}
	}
	return found
}

// isAlike compares two values, but not what is inside them.
func isAlike(fields []string, sent, got reflect.Value) bool {
	if !got.IsValid() { // A map has lost a key.
		return false
	}
	switch sent.Kind() {
	case reflect.Struct:
		instant, isTime := sent.Interface().(time.Time)
		return !isTime || instant.Equal(got.Interface().(time.Time))
	case reflect.Pointer:
		return sent.IsNil() == got.IsNil()
	case reflect.Slice, reflect.Map:
		isNilKept := sent.IsNil() == got.IsNil() || !slices.Contains(nilMatters, fields[len(fields)-1])
		return sent.Len() == got.Len() && isNilKept
	}
	return sent.Equal(got)
}

func compareStructs(fields []string, sent, got reflect.Value) (found []difference) {
	inside := func(name string) []string { return append(slices.Clip(fields), sent.Type().Name()+"."+name) }
	for field, value := range sent.Fields() {
		if field.IsExported() {
			found = append(found, compare(inside(field.Name), value, got.FieldByIndex(field.Index))...)
		}
	}
	// Some replies have the master's address and no other members, so it counts as a field of its own.
	if _, isState := sent.Interface().(messages.SyncState); isState {
		found = append(found, compare(inside("masterAddr"), masterAddr(sent), masterAddr(got))...)
	}
	return found
}

func masterAddr(state reflect.Value) reflect.Value {
	g := state.Interface().(messages.SyncState)
	return reflect.ValueOf(g.Member(g.MasterID).Addr)
}
