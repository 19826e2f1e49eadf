package kv

import (
	"fmt"
	"maps"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Write is one change to a key. It is also part of the format of Raft's log.
type Write struct {
	Revision  uint64 `msgpack:"-"` // It is set once the write has made a difference.
	Namespace string `msgpack:"namespace"`
	Key       string `msgpack:"key"`
	Value     string `msgpack:"value,omitempty"`
	Deleted   bool   `msgpack:"deletes,omitempty"`
	Token     uint64 `msgpack:"token,omitempty"` // It is for the [fence], and zero if the write has none.
}

// draft builds the next View, and copies only the namespaces that it writes to.
type draft struct {
	View
	copied map[string]bool
	writes []Write
}

func (v *View) newDraft() *draft {
	d := &draft{View: *v, copied: map[string]bool{}}
	d.namespaces = make(persistence.KV, len(v.namespaces))
	maps.Copy(d.namespaces, v.namespaces)
	return d
}

// becoming returns the draft that has kv's content, with the writes that lead there.
func (v *View) becoming(kv persistence.KV) *draft {
	d := v.newDraft()
	for name, values := range v.namespaces {
		for key := range values {
			if _, stays := kv[name][key]; !stays {
				d.write(Write{Namespace: name, Key: key, Deleted: true})
			}
		}
		if _, stays := kv[name]; !stays {
			delete(d.namespaces, name)
			d.size -= len(name)
		}
	}
	for name, values := range kv {
		if len(values) == 0 { // An emptied namespace still exists.
			d.writable(name)
		}
		for key, value := range values {
			d.write(Write{Namespace: name, Key: key, Value: value})
		}
	}
	return d
}

// finish returns the View. Unchanged drains keep their address, by which routes are cached.
func (d *draft) finish() *View {
	d.orderConfs = d.namespaces[messages.OrderNamespace]
	switch groups := routing.Drained(d.namespaces[messages.DrainedNamespace]); {
	case len(groups) == 0:
		d.drained = nil
	case d.drained == nil || !maps.Equal(*d.drained, groups):
		d.drained = &groups
	}
	return new(d.View)
}

// check returns the write that a request asks for, or the refusal.
func (d *draft) check(request messages.Request, settings *messages.Settings) (Write, *messages.Error) {
	switch r := request.(type) {
	case *messages.PutKV:
		return Write{Namespace: r.Namespace, Key: r.Key, Value: r.Value}, d.checkPut(r, settings)
	case *messages.DeleteKV:
		return Write{Namespace: r.Namespace, Key: r.Key, Deleted: true}, nil
	}
	return Write{}, kit.Unhandled(request)
}

// write reports whether w makes a difference, and records it if so.
func (d *draft) write(w Write) bool {
	old, exists := d.namespaces[w.Namespace][w.Key]
	if w.Deleted && !exists || !w.Deleted && exists && old == w.Value {
		return false
	}
	values := d.writable(w.Namespace)
	if exists {
		delete(values, w.Key)
		d.size -= len(w.Key) + len(old)
		d.digest -= persistence.HashOf(w.Namespace, w.Key, old)
	}
	if !w.Deleted {
		values[w.Key] = w.Value
		d.size += len(w.Key) + len(w.Value)
		d.digest += persistence.HashOf(w.Namespace, w.Key, w.Value)
	}
	d.revision++
	w.Revision = d.revision
	d.writes = append(d.writes, w)
	return true
}

// writable returns the draft's own copy of a namespace, and makes the namespace if it is new.
func (d *draft) writable(name string) map[string]string {
	if !d.copied[name] {
		shared, exists := d.namespaces[name]
		if !exists {
			d.size += len(name)
		}
		d.namespaces[name], d.copied[name] = make(map[string]string, len(shared)+1), true
		maps.Copy(d.namespaces[name], shared)
	}
	return d.namespaces[name]
}

// checkPut lets a store that is over its limit, as after an import, shrink.
func (v *View) checkPut(r *messages.PutKV, settings *messages.Settings) *messages.Error {
	values, hasNamespace := v.namespaces[r.Namespace]
	old, hasKey := values[r.Key]
	size := v.size + len(r.Value) - len(old)
	if !hasKey {
		size += len(r.Key)
	}
	if !hasNamespace {
		size += len(r.Namespace)
	}
	names := kit.NameCheck{Limit: settings.MaxNameBytes}
	names.Fits("namespace", r.Namespace)
	names.Fits("key", r.Key)
	switch {
	case names.Err != nil:
		return names.Err
	case len(r.Value) > settings.MaxKVValueBytes:
		return messages.ErrFailed.With(
			fmt.Sprintf("value has %d bytes, more than maxKvValueBytes (%d)", len(r.Value), settings.MaxKVValueBytes))
	case size > max(v.size, settings.MaxKVBytes):
		return messages.ErrFailed.With(
			fmt.Sprintf("KV would have %d bytes, more than maxKvBytes (%d)", size, settings.MaxKVBytes))
	}
	return nil
}
