package kv

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// View is one immutable state of the config.
type View struct {
	namespaces persistence.KV
	orderConfs map[string]string // namespaces[messages.OrderNamespace], which every lookup needs.
	drained    *routing.Drained  // Likewise. Nil if there is none.
	size       int               // Bytes of all names, keys and values.
	digest     uint64            // The sum of its entries' hashes.
	revision   uint64
	membership persistence.Membership
}

// NewView returns the first state, which keeps kv.
func NewView(kv persistence.KV, membership persistence.Membership) *View {
	v := &View{namespaces: kv, membership: membership}
	v.index()
	for name, values := range kv {
		v.size += len(name)
		for key, value := range values {
			v.size += len(key) + len(value)
			v.digest += hashOf(name, key, value)
		}
	}
	return v
}

// index finds the namespaces that lookups need. An unchanged drain keeps its address,
// by which routes are cached.
func (v *View) index() {
	v.orderConfs = v.namespaces[messages.OrderNamespace]
	switch groups := routing.Drained(v.namespaces[messages.DrainedNamespace]); {
	case len(groups) == 0:
		v.drained = nil
	case v.drained == nil || !maps.Equal(*v.drained, groups):
		v.drained = &groups
	}
}

// Drained returns the [messages.DrainedNamespace].
func (v *View) Drained() *routing.Drained { return v.drained }

// hashOf is the same on every server and in every release.
func hashOf(namespace, key, value string) uint64 {
	var parts [24]byte
	for i, part := range []string{namespace, key, value} {
		binary.BigEndian.PutUint64(parts[8*i:], xxhash.Sum64String(part))
	}
	return xxhash.Sum64(parts[:])
}

// Digest is equal for Views that have the same keys and values.
func (v *View) Digest() uint64 { return v.digest }

// Stored returns what is on disk, which must not be written to.
func (v *View) Stored() (persistence.KV, persistence.Membership) { return v.namespaces, v.membership }

// Revision counts the writes that led to v.
func (v *View) Revision() uint64 { return v.revision }

// Copy returns a namespace's keys and values, or nil if it does not exist.
func (v *View) Copy(namespace string) map[string]string { return maps.Clone(v.namespaces[namespace]) }

// OrderConfs returns the [messages.OrderNamespace], which must not be written to.
func (v *View) OrderConfs() map[string]string { return v.orderConfs }

func (v *View) answer(request messages.Request) messages.Reply {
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
	case *messages.ListNamespaces:
		return &messages.Namespaces{Names: slices.Sorted(maps.Keys(v.namespaces))}
	}
	return kit.Unhandled(request)
}

// Write is one write that made a difference.
type Write struct {
	Revision              uint64
	Namespace, Key, Value string
	Deleted               bool
}

// draft builds the next view, copying only the namespaces that it writes to.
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

// apply returns nil unless it refuses the request.
func (d *draft) apply(request messages.Request, settings *messages.Settings) *messages.Error {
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
			d.record(Write{Namespace: r.Namespace, Key: r.Key, Value: r.Value}, growth)
		}
	case *messages.DeleteKV:
		if old, ok := d.namespaces[r.Namespace][r.Key]; ok {
			d.record(Write{Namespace: r.Namespace, Key: r.Key, Deleted: true}, -len(r.Key)-len(old))
		}
	default:
		return kit.Unhandled(request)
	}
	return nil
}

func (d *draft) record(write Write, growth int) {
	if !d.copied[write.Namespace] {
		values := make(map[string]string, len(d.namespaces[write.Namespace])+1)
		maps.Copy(values, d.namespaces[write.Namespace])
		d.namespaces[write.Namespace], d.copied[write.Namespace] = values, true
	}
	if old, exists := d.namespaces[write.Namespace][write.Key]; exists {
		d.digest -= hashOf(write.Namespace, write.Key, old)
	}
	if write.Deleted {
		delete(d.namespaces[write.Namespace], write.Key)
	} else {
		d.digest += hashOf(write.Namespace, write.Key, write.Value)
		d.namespaces[write.Namespace][write.Key] = write.Value
	}
	d.size += growth
	d.revision++
	write.Revision = d.revision
	d.writes = append(d.writes, write)
}

// checkPut lets a store that is over its limit, as after an import, shrink.
func checkPut(r *messages.PutKV, size, growth int, settings *messages.Settings) *messages.Error {
	names := kit.NameCheck{Limit: settings.MaxNameBytes}
	names.Fits("namespace", r.Namespace)
	names.Fits("key", r.Key)
	switch {
	case names.Err != nil:
		return names.Err
	case len(r.Value) > settings.MaxKVValueBytes:
		return messages.ErrFailed.With(fmt.Sprintf("value has %d bytes, more than maxKvValueBytes (%d)", len(r.Value), settings.MaxKVValueBytes))
	case growth > 0 && size+growth > settings.MaxKVBytes:
		return messages.ErrFailed.With(fmt.Sprintf("KV would have %d bytes, more than maxKvBytes (%d)", size+growth, settings.MaxKVBytes))
	}
	return nil
}
