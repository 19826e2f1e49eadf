package controller

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

func (a *controllerActor) auditElections(elections []messages.Election) {
	for _, e := range elections {
		detail := fmt.Sprintf("id %d is the master in epoch %d: %s", e.MasterID, e.MasterEpoch, e.Reason)
		if e.MasterID == 0 {
			detail = fmt.Sprintf("no master in epoch %d: %s", e.MasterEpoch, e.Reason)
		} else if e.Unclean {
			detail += "; it may lack messages"
		}
		a.trail.Record(messages.AuditEntry{Kind: messages.AuditElection, Subject: e.Group, Detail: detail})
	}
}

func (a *controllerActor) auditCall(c *kit.Call, reply messages.Reply) {
	if _, isRefusal := reply.(*messages.Error); isRefusal {
		return
	}
	switch r := c.Request.(type) {
	case *messages.DesignateMaster:
		detail := fmt.Sprint("id ", r.ID)
		if r.Unclean {
			detail += ", even if it lacks messages"
		}
		a.trail.RecordCall(c, messages.AuditDesignate, r.Group, detail)
	case *messages.RebuildGroup:
		if !r.DryRun {
			a.trail.RecordCall(c, messages.AuditRebuild, r.Group, "")
		}
	case *messages.CleanGroup:
		detail := "the whole group"
		if len(r.IDs) > 0 {
			detail = fmt.Sprint("ids ", r.IDs)
		}
		a.trail.RecordCall(c, messages.AuditClean, r.Group, detail)
	case *messages.ImportGroups:
		a.trail.RecordCall(c, messages.AuditImport, "controller", fmt.Sprint("groups: ", len(r.Groups)))
	}
}
