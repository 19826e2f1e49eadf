package route

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// auditMembership takes the tables as they were before the outcome.
func (a *routeActor) auditMembership(by *kit.Call, before *routing.View, outcome routing.Outcome) {
	var entries []messages.AuditEntry
	for _, d := range outcome.Departed {
		entries = append(entries, messages.AuditEntry{
			Kind: messages.AuditLeft, Subject: d.Broker.Group, Detail: describe(d.Broker) + ": " + string(d.Reason), Broker: &d.Broker, Reason: d.Reason,
			LastHeard: before.LastHeard(routing.BrokerKey{Cluster: d.Broker.Cluster, Addr: d.Broker.Addr}).UTC().Truncate(time.Millisecond),
		})
		if last := &entries[len(entries)-1]; by != nil && d.Reason == messages.ReasonUnregistered { // Anyone may ask for that.
			last.Caller, last.AccessKey = by.Caller, by.AccessKey
		}
	}
	for _, b := range outcome.Joined {
		entries = append(entries, messages.AuditEntry{Kind: messages.AuditJoined, Subject: b.Group, Detail: describe(b), Broker: &b})
	}
	a.trail.Record(entries...)
}

func describe(b messages.Broker) string {
	text := fmt.Sprintf("slave %d at %s", b.ID, b.Addr)
	if b.ID == messages.MasterID {
		text = "master at " + b.Addr
	}
	if b.Via != "" {
		text += ", via " + b.Via
	}
	return text
}

func (a *routeActor) auditCall(c *kit.Call, reply messages.Reply) {
	var detail string
	switch reply := reply.(type) {
	case *messages.Error:
		return
	case *messages.TopicCount:
		detail = fmt.Sprint("topics: ", reply.Count)
	}
	switch r := c.Request.(type) {
	case *messages.RegisterTopic:
		a.trail.RecordCall(c, messages.AuditRegisterTopic, r.Topic, "")
	case *messages.DeleteTopic:
		if r.Cluster != "" {
			detail = "from the cluster " + r.Cluster
		}
		a.trail.RecordCall(c, messages.AuditDeleteTopic, r.Topic, detail)
	case *messages.WipeWritePerm:
		a.trail.RecordCall(c, messages.AuditWipe, r.Group, detail)
	case *messages.AddWritePerm:
		a.trail.RecordCall(c, messages.AuditUnwipe, r.Group, detail)
	}
}
