package kv

import (
	"fmt"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// View is one immutable state of the config.
type View struct {
	namespaces persistence.KV
	// Every lookup needs these two namespaces. drained is nil if no group is.
	orderConfs map[string]string
	drained    *routing.Drained
	size       int    // It counts the bytes of all names, keys and values.
	digest     uint64 // It is the sum of the entries' hashes.
	revision   uint64
	membership persistence.Membership
}

// Drained returns the [messages.DrainedNamespace].
func (v *View) Drained() *routing.Drained { return v.drained }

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
