package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// In a watch's stream, an event is a run of records: the event without its routes,
// one for each route, and an empty one. A record is a big-endian u32 length and
// that much msgpack. So neither end ever holds a large event's bytes all at once.

const maxRecordBytes = 1 << 30

// routeRecord has a group in full only the first time that its event names it.
type routeRecord struct {
	Topics    []string
	Queues    []queueRecord
	NewGroups []messages.Group   `msgpack:",omitempty"`
	Mappings  []messages.Mapping `msgpack:",omitempty"`
}

type queueRecord struct {
	_msgpack                   struct{} `msgpack:",as_array"` //nolint:unused // The library reads its tag.
	Group                      string
	Read, Write, Perm, SysFlag int32
}

func appendRecord[T any](out []byte, value T) []byte {
	data, _ := codec.Encode(value) // Plain data always encodes.
	return append(binary.BigEndian.AppendUint32(out, uint32(len(data))), data...)
}

// EventStart returns the first record of an event, whose Routes must be empty.
func EventStart(event *messages.Event) []byte { return appendRecord(nil, event) }

// EventRest yields the records that follow [EventStart]. Each reuses the memory of the one before, so the caller
// must copy or send a record before it takes the next.
func EventRest(routes iter.Seq[*messages.SharedRoute]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var data []byte
		var r routeRecord
		named := map[string]bool{}
		for shared := range routes {
			r = routeRecord{Topics: shared.Topics, Queues: r.Queues[:0], Mappings: shared.Route.Mappings}
			for i, q := range shared.Route.Queues {
				r.Queues = append(r.Queues, queueRecord{
					Group: q.Group, Read: q.ReadQueues, Write: q.WriteQueues, Perm: q.Perm, SysFlag: q.SysFlag,
				})
				if !named[q.Group] {
					named[q.Group] = true
					r.NewGroups = append(r.NewGroups, shared.Route.Groups[i])
				}
			}
			data = appendRecord(data[:0], &r)
			if !yield(data) {
				return
			}
		}
		yield(make([]byte, 4))
	}
}

// ReadEvent reads one event, and nothing beyond its end. The event's routes share their groups, so the caller must
// not change them.
func ReadEvent(in io.Reader) (*messages.Event, error) {
	event := &messages.Event{}
	if _, err := readRecord(in, event); err != nil {
		return nil, err
	}
	known := knownGroups{map[string]messages.Group{}, map[string][]messages.Group{}}
	for {
		var r routeRecord
		isEmpty, err := readRecord(in, &r)
		if isEmpty || err != nil {
			return event, err
		}
		event.Routes = append(event.Routes, messages.SharedRoute{Topics: r.Topics, Route: known.route(&r)})
	}
}

func readRecord[T any](in io.Reader, into *T) (isEmpty bool, err error) {
	var length uint32
	if err := binary.Read(in, binary.BigEndian, &length); err != nil || length == 0 {
		return err == nil, err
	}
	if length > maxRecordBytes {
		return false, fmt.Errorf("a record of an event has %d bytes, more than %d", length, maxRecordBytes)
	}
	var data bytes.Buffer // It grows with what arrives, not with what is declared.
	if _, err := io.CopyN(&data, in, int64(length)); err != nil {
		return false, err
	}
	return false, codec.DecodeInto(data.Bytes(), into)
}

// knownGroups has the groups that an event has described so far.
type knownGroups struct {
	byName  map[string]messages.Group
	byNames map[string][]messages.Group // Routes with the same groups share one list.
}

func (known knownGroups) route(r *routeRecord) messages.Route {
	for _, g := range r.NewGroups {
		for i, m := range g.Members {
			// An empty list is nil, as in a lookup.
			g.Members[i].FilterServers = append([]string(nil), m.FilterServers...)
		}
		known.byName[g.Name] = g
	}
	route := messages.Route{Queues: make([]messages.Queue, len(r.Queues)), Mappings: r.Mappings}
	var names []byte
	for i, q := range r.Queues {
		route.Queues[i] = messages.Queue{
			Group:      known.byName[q.Group].Name,
			ReadQueues: q.Read, WriteQueues: q.Write, Perm: q.Perm, SysFlag: q.SysFlag,
		}
		names = strconv.AppendQuote(names, q.Group)
	}
	route.Groups = known.byNames[string(names)]
	if route.Groups == nil {
		for _, q := range r.Queues {
			route.Groups = append(route.Groups, known.byName[q.Group])
		}
		known.byNames[string(names)] = route.Groups
	}
	return route
}
