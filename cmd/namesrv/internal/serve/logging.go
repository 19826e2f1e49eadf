package serve

import (
	"io"

	"go.uber.org/zap"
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
	go queue.writeTo(out, func(dropped uint64) {
		log.Warn("dropped log lines, because standard error was not being read", zap.Uint64("lines", dropped))
	})
	return log, &level, queue
}

// flush waits until the queued lines have been written, for flushTimeout at most.
func flush(log *zap.Logger) { _ = log.Sync() } // The queue gives up, and never fails.
