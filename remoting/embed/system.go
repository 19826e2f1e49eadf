package embed

import (
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"
)

// newActorSystem returns a system that writes to log. What protoactor logs as Info is of no
// use to an operator, so that is shown only at the debug level.
func newActorSystem(log *zap.Logger) *actor.ActorSystem {
	core := log.Core()
	log = log.WithOptions(zap.IncreaseLevel(zap.LevelEnablerFunc(func(level zapcore.Level) bool {
		return core.Enabled(level) && (level >= zap.WarnLevel || core.Enabled(zap.DebugLevel))
	})))
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(zapslog.NewHandler(log.Core(), zapslog.WithName("protoactor")))
	}))
}
