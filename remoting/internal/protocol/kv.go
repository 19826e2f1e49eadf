package protocol

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// tokenField is our own. Java's server and earlier releases ignore it.
const tokenField = "namesrvToken"

var kvEntries = []Entry{
	boundEntry(100, doneReply, func(b binding, r *messages.PutKV) {
		b.required("namespace", &r.Namespace)
		b.required("key", &r.Key)
		b.required("value", &r.Value)
		b.omitEmpty(tokenField, &r.Token)
	}),
	boundEntry(101, valueReply, func(b binding, r *messages.GetKV) {
		b.required("namespace", &r.Namespace)
		b.required("key", &r.Key)
	}),
	boundEntry(102, doneReply, func(b binding, r *messages.DeleteKV) {
		b.required("namespace", &r.Namespace)
		b.required("key", &r.Key)
		b.omitEmpty(tokenField, &r.Token)
	}),
	entry(21921,
		func(d *requestReader) *messages.WriteKV {
			const maxBytes = 16 << 20
			r := &messages.WriteKV{}
			decodeBody(d, r, maxBytes)
			return r
		},
		func(r *messages.WriteKV) *wire.Frame { return request(appendJSON(nil, r)) },
		doneReply),
	boundEntry(219, tableReply, func(b binding, r *messages.ListKV) {
		b.required("namespace", &r.Namespace)
	}),
	// The codes from 21901 on are our own, and are far from RocketMQ's.
	boundEntry(21901, namespacesReply, func(binding, *messages.ListNamespaces) {}),
}

var valueReply = replyForm[*messages.Value]{
	read:   func(d *replyReader) *messages.Value { return &messages.Value{Value: d.field("value")} },
	header: func(h *wire.Header, r *messages.Value) { h.Fields.Add("value", r.Value) },
}

var tableReply = replyForm[*messages.Table]{
	read: func(d *replyReader) *messages.Table { return &messages.Table{Values: scanTable(d.json)} },
	body: func(out []byte, r *messages.Table, _ wire.KeyStyle) []byte { return appendTable(out, r.Values) },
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
