package kvlog

import (
	"errors"

	"github.com/actor-namesrv/namesrv/messages"
)

// Status does not block.
func (l *Log) Status() *messages.RaftStatus {
	status := l.Group.Status()
	switch stuck, unstored := l.machine.latest.Load().stuck, l.unstored.Load(); {
	case stuck != nil:
		status.Problem = stuck.Error() + "; upgrade this server"
	case unstored != nil && *unstored != nil:
		status.Problem = "this server cannot store KV: " + (*unstored).Error()
	case status.Problem == "" && !l.hasCaughtUp.Load():
		status.Problem = "this server has yet to catch up with the group's KV, for which it must reach the leader"
	}
	return status
}

// Unready returns why a server that is starting must not yet count as ready, or nil.
func (l *Log) Unready() error {
	if l.IsReady(l.hasCaughtUp.Load()) {
		return nil
	}
	return errors.New("joining KV's group: " + l.Status().Problem)
}
