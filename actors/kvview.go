package actors

import (
	"fmt"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// kvView is one immutable state of the config.
type kvView struct {
	namespaces persistence.KV
	orderConfs map[string]string // namespaces[messages.OrderNamespace], which every lookup needs.
	size       int               // Bytes of all names, keys and values.
	revision   uint64
}

func newKVView(kv persistence.KV) *kvView {
	v := &kvView{namespaces: kv, orderConfs: kv[messages.OrderNamespace]}
	for name, values := range kv {
		v.size += len(name)
		for key, value := range values {
			v.size += len(key) + len(value)
		}
	}
	return v
}

func (v *kvView) answer(request messages.Request) messages.Reply {
	switch r := request.(type) {
	case *messages.GetKV:
		if value, ok := v.namespaces[r.Namespace][r.Key]; ok {
			return &messages.Value{Value: value}
		}
		return messages.ErrNotFound.With(fmt.Sprintf("No config item, Namespace: %s Key: %s", r.Namespace, r.Key))
	case *messages.ListKV:
		if values, ok := v.namespaces[r.Namespace]; ok {
			return &messages.Table{Values: maps.Clone(values)}
		}
		return messages.ErrNotFound.With("No config item, Namespace: " + r.Namespace)
	}
	return &messages.Namespaces{Names: slices.Sorted(maps.Keys(v.namespaces))}
}

// kvChange is one write that made a difference.
type kvChange struct {
	revision              uint64
	namespace, key, value string
	deleted               bool
}

// kvDraft builds the next view, copying only the namespaces that it writes to.
type kvDraft struct {
	kvView
	copied  map[string]bool
	changes []kvChange
}

func (v *kvView) draft() *kvDraft {
	d := &kvDraft{kvView: *v, copied: map[string]bool{}}
	d.namespaces = make(persistence.KV, len(v.namespaces))
	maps.Copy(d.namespaces, v.namespaces)
	return d
}

func (d *kvDraft) apply(request messages.Request, settings *messages.Settings) messages.Reply {
	switch r := request.(type) {
	case *messages.PutKV:
		values, hasNamespace := d.namespaces[r.Namespace]
		old, hasKey := values[r.Key]
		growth := len(r.Value) - len(old)
		if !hasKey {
			growth += len(r.Key)
		}
		if !hasNamespace {
			growth += len(r.Namespace)
		}
		if err := checkPut(r, d.size, growth, settings); err != nil {
			return err
		}
		if !hasKey || old != r.Value {
			d.record(kvChange{namespace: r.Namespace, key: r.Key, value: r.Value}, growth)
		}
	case *messages.DeleteKV:
		if old, ok := d.namespaces[r.Namespace][r.Key]; ok {
			d.record(kvChange{namespace: r.Namespace, key: r.Key, deleted: true}, -len(r.Key)-len(old))
		}
	}
	return &messages.Done{}
}

func (d *kvDraft) record(change kvChange, growth int) {
	if !d.copied[change.namespace] {
		values := make(map[string]string, len(d.namespaces[change.namespace])+1)
		maps.Copy(values, d.namespaces[change.namespace])
		d.namespaces[change.namespace], d.copied[change.namespace] = values, true
		d.orderConfs = d.namespaces[messages.OrderNamespace]
	}
	if change.deleted {
		delete(d.namespaces[change.namespace], change.key)
	} else {
		d.namespaces[change.namespace][change.key] = change.value
	}
	d.size += growth
	d.revision++
	change.revision = d.revision
	d.changes = append(d.changes, change)
}
