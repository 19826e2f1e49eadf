package messages

import (
	"fmt"
	"log/slog"
)

// Change describes the election.
func (e Election) Change() Change {
	message := "elected a master"
	detail := fmt.Sprintf("id %d is the master in epoch %d: %s", e.MasterID, e.MasterEpoch, e.Reason)
	switch {
	case e.MasterID == 0:
		message = "deposed a master, and the group has no candidate"
		detail = fmt.Sprintf("no master in epoch %d: %s", e.MasterEpoch, e.Reason)
	case e.Unclean:
		message = "elected a master that is not known to be in sync; messages may be lost"
		detail += "; it may lack messages"
	}
	change := audited(AuditElection, e.Group, detail).logged(message,
		slog.String("group", e.Group), slog.Int64("id", e.MasterID), slog.Int64("epoch", int64(e.MasterEpoch)),
		slog.Int64("former", e.FormerID), slog.String("reason", string(e.Reason)))
	change.IsWarning = e.MasterID == 0 || e.Unclean
	return change
}

func (r *ClaimID) change(Reply) Change {
	return Change{}.logged("a broker claimed an id", slog.String("group", r.Group), slog.Int64("id", r.ID))
}

func (r *AlterSyncSet) change(Reply) Change {
	return Change{}.logged("a master changed its set", slog.String("group", r.Group), slog.Any("set", r.Set))
}

func (r *DesignateMaster) change(Reply) Change {
	detail := fmt.Sprint("id ", r.ID)
	if r.Unclean {
		detail += ", even if it lacks messages"
	}
	return audited(AuditDesignate, r.Group, detail).logged("designate a master",
		slog.String("group", r.Group), slog.Int64("id", r.ID), slog.Bool("unclean", r.Unclean))
}

func (r *RebuildGroup) change(Reply) Change {
	return audited(AuditRebuild, r.Group, "").logged("rebuild a group", slog.String("group", r.Group))
}

func (r *CleanGroup) change(Reply) Change {
	detail := "the whole group"
	if len(r.IDs) > 0 {
		detail = fmt.Sprint("ids ", r.IDs)
	}
	return audited(AuditClean, r.Group, detail).
		logged("clean a group", slog.String("group", r.Group), slog.Any("ids", r.IDs))
}

func (r *ImportGroups) change(Reply) Change {
	return audited(AuditImport, "controller", fmt.Sprint("groups: ", len(r.Groups))).
		logged("import groups", slog.Int("groups", len(r.Groups)))
}
