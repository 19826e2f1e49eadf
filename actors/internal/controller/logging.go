package controller

import (
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

func (a *controllerActor) logOutcome(outcome election.Outcome) {
	for _, e := range outcome.Elections {
		level, message := zap.InfoLevel, "elected a master"
		if e.MasterID == 0 {
			level, message = zap.WarnLevel, "deposed a master, and the group has no candidate"
		} else if e.Unclean {
			level, message = zap.WarnLevel, "elected a master that is not known to be in sync; messages may be lost"
		}
		a.log.Log(level, message, zap.String("group", e.Group), zap.Int64("id", e.MasterID), zap.Int32("epoch", e.MasterEpoch),
			zap.Int64("former", e.FormerID), zap.String("reason", string(e.Reason)))
	}
	if outcome.Imported > 0 {
		a.log.Info("imported the controller's state", zap.Int("groups", outcome.Imported))
	}
	for _, name := range outcome.Confirmed {
		a.log.Info("the brokers have confirmed a group's state", zap.String("group", name))
	}
	for _, w := range outcome.Warnings {
		a.sampled.Warn(w.Message, zap.String("group", w.Group), zap.String("cause", w.Detail))
	}
}

func (a *controllerActor) logCall(c *kit.Call, reply messages.Reply) {
	if _, isRefusal := reply.(*messages.Error); isRefusal {
		return
	}
	switch r := c.Request.(type) {
	case *messages.ClaimID:
		a.log.Info("a broker claimed an id", zap.String("group", r.Group), zap.Int64("id", r.ID), c.CallerField())
	case *messages.AlterSyncSet:
		a.log.Info("a master changed its set", zap.String("group", r.Group), zap.Int64s("set", r.Set))
	case *messages.DesignateMaster:
		a.log.Info("designate a master", zap.String("group", r.Group), zap.Int64("id", r.ID), zap.Bool("unclean", r.Unclean), c.CallerField())
	case *messages.RebuildGroup:
		if !r.DryRun {
			a.log.Info("rebuild a group", zap.String("group", r.Group), c.CallerField())
		}
	case *messages.CleanGroup:
		a.log.Info("clean a group", zap.String("group", r.Group), zap.Int64s("ids", r.IDs), c.CallerField())
	}
}
