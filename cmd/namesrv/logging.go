package main

import (
	"io"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"

	"github.com/actor-namesrv/namesrv/messages"
)

func newLogger(settings *messages.Settings, out io.Writer) (*zap.Logger, *zap.AtomicLevel, *logQueue) {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if settings.LogFormat == "console" {
		config.EncodeLevel = zapcore.CapitalLevelEncoder
		encoder = zapcore.NewConsoleEncoder(config)
	}
	level, _ := zap.ParseAtomicLevel(settings.LogLevel) // The setting allows only valid ones.
	queue := newLogQueue()
	log := zap.New(zapcore.NewCore(encoder, queue, level))
	go queue.drain(out, func(dropped uint64) {
		log.Warn("dropped log lines, because standard error was not being read", zap.Uint64("lines", dropped))
	})
	return log, &level, queue
}

// newActorSystem keeps protoactor's own chatter, which it logs as Info, for the
// debug level.
func newActorSystem(log *zap.Logger) *actor.ActorSystem {
	core := log.Core()
	log = log.WithOptions(zap.IncreaseLevel(zap.LevelEnablerFunc(func(level zapcore.Level) bool {
		return core.Enabled(level) && (level >= zap.WarnLevel || core.Enabled(zap.DebugLevel))
	})))
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(zapslog.NewHandler(log.Core(), zapslog.WithName("protoactor")))
	}))
}

func flush(log *zap.Logger) { _ = log.Sync() } // The queue gives up, and never fails.
