package cluster

import (
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/actor-namesrv/namesrv/messages"
)

// A problem that ends sooner than this is part of an ordinary election or start.
const problemDelay = 2 * time.Second

// journal logs what changes in a group's status.
type journal struct {
	log          *zap.Logger
	leader       string
	problem      string
	problemSince time.Time
	isReported   bool
	failure      string
}

func (j *journal) note(status *messages.RaftStatus, now time.Time) {
	if status.Leader != j.leader && status.Leader != "" {
		j.log.Info("the group has a leader", zap.String("leader", status.Leader), zap.String("member", status.Member))
	}
	j.leader = status.Leader
	switch {
	case status.Problem != j.problem:
		j.problem, j.problemSince, j.isReported = status.Problem, now, false
	case j.problem != "" && !j.isReported && now.Sub(j.problemSince) > problemDelay:
		j.isReported = true
		j.log.Warn("the group is not whole", zap.String("problem", j.problem))
	}
}

func (j *journal) failed(task jobKind, err error) {
	if err.Error() != j.failure {
		j.failure = err.Error()
		j.log.Warn("cannot "+string(task)+"; trying again", zap.Error(err))
	}
}

// newLogger passes Raft's errors on as warnings, each at most once a minute, since
// it repeats them for as long as a member is down. The rest is for debugging.
func newLogger(log *zap.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(sink{log, log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0)
	}))})
	return logger
}

type sink struct{ all, sampled *zap.Logger }

func (s sink) Accept(_ string, level hclog.Level, message string, args ...any) {
	line := s.all.Check(zap.DebugLevel, "raft: "+message)
	if level >= hclog.Error {
		line = s.sampled.Check(zap.WarnLevel, "raft: "+message)
	}
	if line != nil {
		line.Write(zap.String("details", fmt.Sprintf("%v", args)))
	}
}
