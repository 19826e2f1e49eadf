package protocol

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var kvEntries = []Entry{
	entry(100,
		func(d *requestReader) *messages.PutKV {
			return &messages.PutKV{Namespace: d.required("namespace"), Key: d.required("key"), Value: d.required("value")}
		},
		func(r *messages.PutKV) *wire.Frame {
			return request(nil, "namespace", r.Namespace, "key", r.Key, "value", r.Value)
		},
		doneReply),
	entry(101,
		func(d *requestReader) *messages.GetKV {
			return &messages.GetKV{Namespace: d.required("namespace"), Key: d.required("key")}
		},
		func(r *messages.GetKV) *wire.Frame { return request(nil, "namespace", r.Namespace, "key", r.Key) },
		replyForm[*messages.Value]{
			read:   func(d *replyReader) *messages.Value { return &messages.Value{Value: d.field("value")} },
			header: func(h *wire.Header, r *messages.Value) { h.Fields = wire.Fields{{Key: "value", Value: r.Value}} },
		}),
	entry(102,
		func(d *requestReader) *messages.DeleteKV {
			return &messages.DeleteKV{Namespace: d.required("namespace"), Key: d.required("key")}
		},
		func(r *messages.DeleteKV) *wire.Frame { return request(nil, "namespace", r.Namespace, "key", r.Key) },
		doneReply),
	entry(219,
		func(d *requestReader) *messages.ListKV { return &messages.ListKV{Namespace: d.required("namespace")} },
		func(r *messages.ListKV) *wire.Frame { return request(nil, "namespace", r.Namespace) },
		replyForm[*messages.Table]{
			read: func(d *replyReader) *messages.Table { return &messages.Table{Values: scanTable(d.json)} },
			body: func(out []byte, r *messages.Table, _ wire.KeyStyle) []byte { return appendTable(out, r.Values) },
		}),
	entry(21901, // Ours alone, and far from RocketMQ's codes.
		func(*requestReader) *messages.ListNamespaces { return &messages.ListNamespaces{} },
		func(*messages.ListNamespaces) *wire.Frame { return request(nil) },
		namespacesReply),
}

var namespacesReply = replyForm[*messages.Namespaces]{
	read: func(d *replyReader) *messages.Namespaces {
		r := &messages.Namespaces{}
		for range d.json.Only("namespaces") {
			r.Names = d.json.Texts()
		}
		return r
	},
	body: func(out []byte, r *messages.Namespaces, _ wire.KeyStyle) []byte {
		return append(appendTexts(append(out, `{"namespaces":`...), r.Names), '}')
	},
}
