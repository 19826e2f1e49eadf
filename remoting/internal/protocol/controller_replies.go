package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// codeMasterStays is an error to mqadmin, and a success to brokers.
const codeMasterStays = 2011

// stateParts says which parts of a group's state a reply has.
type stateParts int

const (
	withNames stateParts = 1 << iota
	withNextID
	withSet
	withMaster         // The master's id and address, if there is a master.
	withEpochsOfMaster // The master's epoch and the set's, if there is a master.
	withMasterEpoch
	withNewSetEpoch
)

type setBody struct {
	Set   []int64 `json:"syncStateSet"`
	Epoch int32   `json:"syncStateSetEpoch"`
}

func setOf(ids []int64, epoch int32) setBody { return setBody{append([]int64{}, ids...), epoch} }

func stateReply(has stateParts) replyForm[*messages.SyncState] {
	form := replyForm[*messages.SyncState]{
		read: func(d *replyReader) *messages.SyncState {
			g := d.stateFields()
			if has&withSet != 0 {
				var body setBody
				d.err = json.Unmarshal(d.Body, &body)
				g.Set, g.SetEpoch = slices.Sorted(slices.Values(body.Set)), body.Epoch
			}
			return g
		},
		header: func(h *wire.Header, g *messages.SyncState) { addStateFields(&h.Fields, g, has) },
	}
	if has&withSet != 0 {
		form.body = func(out []byte, g *messages.SyncState, _ wire.KeyStyle) []byte {
			return appendJSON(out, setOf(g.Set, g.SetEpoch))
		}
	}
	return form
}

var registeredIDReply = stateReply(withNames | withSet | withMaster | withEpochsOfMaster)

func addStateFields(f *wire.Fields, g *messages.SyncState, has stateParts) {
	if g.MasterID == 0 {
		has &^= withMaster | withEpochsOfMaster
	}
	add := func(part stateParts, key, value string) {
		if has&part != 0 {
			f.AddIfSet(key, value)
		}
	}
	add(withNames, "clusterName", g.Cluster)
	add(withNames, "brokerName", g.Name)
	add(withNextID, "nextBrokerId", formatInt(g.NextID))
	add(withMaster, "masterBrokerId", formatInt(g.MasterID))
	add(withMaster, "masterAddress", g.Member(g.MasterID).Addr)
	add(withMasterEpoch|withEpochsOfMaster, "masterEpoch", formatInt(g.MasterEpoch))
	add(withEpochsOfMaster, "syncStateSetEpoch", formatInt(g.SetEpoch))
	add(withNewSetEpoch, "newSyncStateSetEpoch", formatInt(g.SetEpoch))
}

// stateFields reads a group's state from the header. A field that is absent stays zero.
func (d *replyReader) stateFields() *messages.SyncState {
	int64Field := func(key string) int64 {
		n, _ := wire.ParseInt(d.Fields.Get(key))
		return n
	}
	int32Field := func(key string) int32 { return int32(max(0, min(int64Field(key), math.MaxInt32))) }
	g := &messages.SyncState{
		Name: d.field("brokerName"), Cluster: d.field("clusterName"), NextID: int64Field("nextBrokerId"),
		MasterID: int64Field("masterBrokerId"), MasterEpoch: int32Field("masterEpoch"),
		SetEpoch: int32Field("syncStateSetEpoch"),
	}
	if g.MasterID != 0 {
		g.Members = []messages.SyncMember{{ID: g.MasterID, Addr: d.field("masterAddress")}}
	}
	return g
}

type electedBody struct {
	Group *memberGroup `json:"brokerMemberGroup,omitempty"`
	Set   []int64      `json:"syncStateSet"`
}

// memberGroup has quoted keys. Brokers read both forms, and mqadmin fails on bare ones.
type memberGroup struct {
	Addrs   map[int64]string `json:"brokerAddrs"`
	Name    string           `json:"brokerName"`
	Cluster string           `json:"cluster"`
}

var electedReply = replyForm[*messages.Elected]{
	otherSuccess: codeMasterStays,
	read: func(d *replyReader) *messages.Elected {
		r := &messages.Elected{Group: *d.stateFields(), Stayed: d.Code == codeMasterStays}
		for key := range d.json.Members { // Java's controller sends bare keys, which encoding/json cannot read.
			switch key {
			case "brokerMemberGroup":
				g := scanGroup(d.json)
				r.Group.Name, r.Group.Cluster, r.Group.Members = g.Name, g.Cluster, nil
				for _, m := range g.Members {
					r.Group.Members = append(r.Group.Members, messages.SyncMember{ID: m.ID, Addr: m.Addr})
				}
			case "syncStateSet":
				for range d.json.Elements {
					var id int64
					d.json.Int64(&id)
					r.Group.Set = append(r.Group.Set, id)
				}
			default:
				d.json.Skip()
			}
		}
		slices.Sort(r.Group.Set)
		return r
	},
	header: func(h *wire.Header, r *messages.Elected) {
		addStateFields(&h.Fields, &r.Group, withMaster|withEpochsOfMaster)
		if r.Stayed {
			h.Code = codeMasterStays
			h.Remark = fmt.Sprintf("the broker %d is the master of %s, and stays", r.Group.MasterID, r.Group.Name)
		}
	},
	body: func(out []byte, r *messages.Elected, _ wire.KeyStyle) []byte {
		body := electedBody{Set: r.Group.Set}
		if !r.Stayed {
			body.Group = &memberGroup{map[int64]string{}, r.Group.Name, r.Group.Cluster}
			for _, m := range r.Group.Members {
				body.Group.Addrs[m.ID] = m.Addr
			}
		}
		return appendJSON(out, body)
	},
}

type statesBody struct {
	Table map[string]replicasInfo `json:"replicasInfoTable"`
}

type replicasInfo struct {
	InSync      []replica `json:"inSyncReplicas"`
	MasterAddr  string    `json:"masterAddress,omitempty"`
	MasterID    int64     `json:"masterBrokerId,omitempty"`
	MasterEpoch int32     `json:"masterEpoch"`
	NotInSync   []replica `json:"notInSyncReplicas"`
	SetEpoch    int32     `json:"syncStateSetEpoch"`
}

type replica struct {
	Alive bool   `json:"alive"`
	Addr  string `json:"brokerAddress"`
	ID    int64  `json:"brokerId"`
	Group string `json:"brokerName"`
}

var statesReply = replyForm[*messages.SyncStates]{
	read: func(d *replyReader) *messages.SyncStates {
		var body statesBody
		d.err = json.Unmarshal(d.Body, &body)
		r := &messages.SyncStates{}
		for _, name := range slices.Sorted(maps.Keys(body.Table)) {
			info := body.Table[name]
			g := messages.SyncState{
				Name: name, MasterID: info.MasterID, MasterEpoch: info.MasterEpoch, SetEpoch: info.SetEpoch,
			}
			for i, m := range slices.Concat(info.InSync, info.NotInSync) {
				g.Members = append(g.Members, messages.SyncMember{ID: m.ID, Addr: m.Addr, Alive: m.Alive})
				if i < len(info.InSync) {
					g.Set = append(g.Set, m.ID)
				}
			}
			slices.Sort(g.Set)
			sortBy(g.Members, func(m messages.SyncMember) int64 { return m.ID })
			r.Groups = append(r.Groups, g)
		}
		return r
	},
	body: func(out []byte, r *messages.SyncStates, _ wire.KeyStyle) []byte {
		body := statesBody{map[string]replicasInfo{}}
		for _, g := range r.Groups {
			info := replicasInfo{
				MasterAddr: g.Member(g.MasterID).Addr, MasterID: g.MasterID, MasterEpoch: g.MasterEpoch,
				InSync: []replica{}, NotInSync: []replica{}, SetEpoch: g.SetEpoch,
			}
			for _, m := range g.Members {
				list := &info.NotInSync
				if slices.Contains(g.Set, m.ID) {
					list = &info.InSync
				}
				*list = append(*list, replica{m.Alive, m.Addr, m.ID, g.Name})
			}
			body.Table[g.Name] = info
		}
		return appendJSON(out, body)
	},
}

const hostAndPort = `((?:[^:]+|\[[^\]]+\]):\d+)`

// jRaftNode matches a node's id and address if the id is itself an address, and so does not end at its first colon.
var jRaftNode = regexp.MustCompile("^" + hostAndPort + ":" + hostAndPort + "$")

var metaReply = replyForm[*messages.ControllerMeta]{
	read: func(d *replyReader) *messages.ControllerMeta {
		r := &messages.ControllerMeta{Name: d.field("group"), IsLeader: d.Fields.IsTrue("isLeader")}
		r.Leader.ID, r.Leader.Addr = d.field("controllerLeaderId"), d.field("controllerLeaderAddress")
		for item := range strings.SplitSeq(d.field("peers"), ";") {
			if parts := jRaftNode.FindStringSubmatch(item); parts != nil {
				r.Nodes = append(r.Nodes, messages.ControllerNode{ID: parts[1], Addr: parts[2]})
			} else if id, addr, ok := strings.Cut(item, ":"); ok {
				r.Nodes = append(r.Nodes, messages.ControllerNode{ID: id, Addr: addr})
			}
		}
		return r
	},
	header: func(h *wire.Header, r *messages.ControllerMeta) {
		var peers strings.Builder
		for _, n := range r.Nodes {
			peers.WriteString(n.ID + ":" + n.Addr + ";")
		}
		h.Fields.AddIfSet("group", r.Name)
		h.Fields.AddIfSet("isLeader", strconv.FormatBool(r.IsLeader))
		h.Fields.AddIfSet("peers", peers.String())
		h.Fields.AddIfSet("controllerLeaderId", r.Leader.ID)
		h.Fields.AddIfSet("controllerLeaderAddress", r.Leader.Addr)
	},
}

// WriteRoleNotice returns the request that tells a broker of its group's master.
func WriteRoleNotice(n messages.RoleNotice) *wire.Frame {
	f := request(appendJSON(nil, setOf(n.Group.Set, n.Group.SetEpoch)))
	addStateFields(&f.Fields, &n.Group, withMaster|withEpochsOfMaster)
	f.Code, f.Language = 1008, wire.Java
	return f
}

// codeReplication has two uses. Without fields, it asks a master for the address that slaves copy from.
// With that address, it tells a slave to copy from there.
const codeReplication = 906

// WriteReplicationQuery returns the request that asks a master where its slaves must connect.
func WriteReplicationQuery() *wire.Frame {
	f := request(nil)
	f.Code, f.Language = codeReplication, wire.Java
	return f
}

// WriteReplicationNotice returns the one-way frame that passes the reply to a [WriteReplicationQuery]
// on to a slave. It returns nil if the reply is from a broker that is not a master.
func WriteReplicationNotice(reply *wire.Frame) *wire.Frame {
	if reply.Fields.Get("masterHaAddress") == "" {
		return nil
	}
	f := WriteReplicationQuery()
	f.Flag = wire.FlagOneWay
	for _, key := range []string{"masterHaAddress", "masterAddress", "masterFlushOffset"} {
		f.Fields.AddIfSet(key, reply.Fields.Get(key))
	}
	return f
}
