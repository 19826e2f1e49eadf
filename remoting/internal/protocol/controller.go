package protocol

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	codeElect = 1002
	// maxControllerBody is below the limit of a frame, since small items take many times their length once decoded.
	maxControllerBody = 16 << 20
)

// ControllerEntries returns the requests that a controller's port serves. Two entries have the code of an
// election. The caller must use the second if [Designates] is true of the frame, and otherwise the first.
func ControllerEntries() []Entry { return slices.Clone(controllerEntries) }

// Designates reports whether a request for an election names its winner.
func Designates(f *wire.Frame) bool { return f.Fields.IsTrue("designateElect") }

var controllerEntries = append([]Entry{
	entry(CodeHeartbeat, readControllerHeartbeat, writeControllerHeartbeat, doneReply),
	boundEntry(1005, metaReply, func(binding, *messages.GetControllerMeta) {}),
	boundEntry(1012, stateReply(withNames|withNextID), func(b binding, r *messages.GetNextID) {
		b.required("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
	}),
	boundEntry(1013, stateReply(withNames), func(b binding, r *messages.ClaimID) {
		b.required("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
		b.integer("appliedBrokerId", &r.ID)
		b.required("registerCheckCode", &r.CheckCode)
	}),
	boundEntry(1003, registeredIDReply, func(b binding, r *messages.RegisterID) {
		b.required("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
		b.integer("brokerId", &r.ID)
		b.required("brokerAddress", &r.Addr)
		b.constant("invokeTime", "0")
	}),
	boundEntry(1004, stateReply(withSet|withMaster|withMasterEpoch), func(b binding, r *messages.GetSyncState) {
		b.required("brokerName", &r.Group)
	}),
	entry(1001, readAlterSyncSet, writeAlterSyncSet, stateReply(withSet|withNewSetEpoch)),
	boundEntry(codeElect, electedReply, func(b binding, r *messages.ElectMaster) {
		b.optional("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
		b.integer("brokerId", &r.ID)
		b.constant("designateElect", "false")
	}),
	entry(codeElect, readDesignation, writeDesignation, electedReply),
	entry(1006,
		func(d *requestReader) *messages.ListSyncStates {
			r := &messages.ListSyncStates{}
			if len(d.Body) > 0 {
				decodeBody(d, &r.Groups, maxControllerBody)
			}
			return r
		},
		func(r *messages.ListSyncStates) *wire.Frame {
			return request(appendJSON(nil, append([]string{}, r.Groups...)))
		},
		statesReply),
	entry(1011, readCleanGroup, writeCleanGroup, doneReply),
	entry(21907,
		func(d *requestReader) *messages.GetControllerStatus {
			return &messages.GetControllerStatus{Brief: d.Fields.IsTrue("brief"), Own: d.Fields.IsTrue("own")}
		},
		func(r *messages.GetControllerStatus) *wire.Frame {
			return request(nil, "brief", strconv.FormatBool(r.Brief), "own", strconv.FormatBool(r.Own))
		},
		jsonReply[messages.ControllerStatus]()),
	entry(21908,
		func(d *requestReader) *messages.ImportGroups {
			r := &messages.ImportGroups{}
			decodeBody(d, &r.Groups, maxControllerBody)
			return r
		},
		func(r *messages.ImportGroups) *wire.Frame { return request(appendJSON(nil, r.Groups)) },
		doneReply),
	jsonEntry[messages.RebuildGroup](21915, jsonReply[messages.Rebuilt]()),
	jsonEntry[messages.ListHeard](21916, jsonReply[messages.Heard]()),
	jsonEntry[messages.ListMasters](21917, jsonReply[messages.Masters]()),
	auditEntry,
}, settingsEntries(1010, 1009)...)

const timeoutField = "heartbeatTimeoutMills" // RocketMQ spells it so.

func readControllerHeartbeat(d *requestReader) *messages.ControllerHeartbeat {
	r := &messages.ControllerHeartbeat{
		Cluster: d.required("clusterName"), Group: d.required("brokerName"), Addr: d.required("brokerAddr"),
	}
	if !d.has("brokerId") {
		d.fail(messages.ErrNoID.With("the heartbeat has no brokerId"))
	}
	r.ID = d.integer("brokerId")
	r.MaxOffset = d.integerOr("maxOffset", -1)
	r.Epoch = d.toInt32("epoch", d.integerOr("epoch", -1))
	r.Priority = d.toInt32("electionPriority", d.integerOr("electionPriority", math.MaxInt32))
	r.Timeout = d.timeout(timeoutField, 10*time.Second, math.MaxInt32*time.Millisecond)
	return r
}

func writeControllerHeartbeat(r *messages.ControllerHeartbeat) *wire.Frame {
	f := request(nil, "clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr,
		"brokerId", formatInt(r.ID), "epoch", formatInt(r.Epoch), "maxOffset", formatInt(r.MaxOffset),
		"electionPriority", formatInt(r.Priority))
	if r.Timeout != 0 {
		f.Fields.Add(timeoutField, formatInt(r.Timeout.Milliseconds()))
	}
	return f
}

func readAlterSyncSet(d *requestReader) *messages.AlterSyncSet {
	r := &messages.AlterSyncSet{Group: d.required("brokerName"), MasterID: d.integer("masterBrokerId")}
	var body setBody
	decodeBody(d, &body, maxControllerBody)
	r.Set, r.SetEpoch = body.Set, body.Epoch
	r.MasterEpoch = d.toInt32("masterEpoch", d.integer("masterEpoch"))
	return r
}

func writeAlterSyncSet(r *messages.AlterSyncSet) *wire.Frame {
	return request(appendJSON(nil, setOf(r.Set, r.SetEpoch)),
		"brokerName", r.Group, "masterBrokerId", formatInt(r.MasterID), "masterEpoch", formatInt(r.MasterEpoch))
}

func readDesignation(d *requestReader) *messages.DesignateMaster {
	return &messages.DesignateMaster{
		Cluster: d.optional("clusterName"), Group: d.required("brokerName"), ID: d.integer("brokerId"),
		Unclean: d.Fields.IsTrue("unclean"),
	}
}

func writeDesignation(r *messages.DesignateMaster) *wire.Frame {
	f := request(nil, "clusterName", r.Cluster, "brokerName", r.Group, "brokerId", formatInt(r.ID),
		"designateElect", "true")
	if r.Unclean {
		f.Fields.Add("unclean", "true")
	}
	return f
}

func readCleanGroup(d *requestReader) *messages.CleanGroup {
	r := &messages.CleanGroup{
		Cluster: d.optional("clusterName"), Group: d.required("brokerName"),
		EvenIfAlive: d.Fields.IsTrue("isCleanLivingBroker"),
	}
	list := d.Fields.Get("brokerControllerIdsToClean")
	if strings.TrimSpace(list) == "" {
		return r
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(list, ";"), ";") {
		id, ok := wire.ParseInt(strings.TrimSpace(item))
		if !ok {
			cause := fmt.Sprintf("the ids to clean are %.40q, but must be as in 1;2", list)
			d.fail(messages.ErrCannotClean.With(cause))
			break
		}
		r.IDs = append(r.IDs, id)
	}
	return r
}

func writeCleanGroup(r *messages.CleanGroup) *wire.Frame {
	var ids []string
	for _, id := range r.IDs {
		ids = append(ids, formatInt(id))
	}
	f := request(nil, "clusterName", r.Cluster, "brokerName", r.Group,
		"isCleanLivingBroker", strconv.FormatBool(r.EvenIfAlive))
	f.Fields.AddIfSet("brokerControllerIdsToClean", strings.Join(ids, ";"))
	return f
}
