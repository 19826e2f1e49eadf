package serve

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// stopDeadline is for a stop that hangs, as on a disk that does not answer.
// Giving up loses no acknowledged write, only the routes' last snapshot.
const stopDeadline = 10 * time.Second

// watchSignals closes its result at the first signal. It exits at the second,
// or once the stop has taken longer than deadline.
func watchSignals(log *zap.Logger, deadline time.Duration) <-chan struct{} {
	signal.Ignore(syscall.SIGPIPE) // A start script may stop reading once it has the boot line.
	signals, first := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		log.Info("shutting down; signal again to exit at once", zap.Stringer("signal", <-signals))
		close(first)
		select {
		case second := <-signals:
			log.Warn("exiting at once", zap.Stringer("signal", second))
		case <-time.After(deadline):
			log.Error("exiting, because the stop has not ended in time; the disk may be stuck",
				zap.Duration("deadline", deadline))
		}
		flush(log)
		os.Exit(1)
	}()
	return first
}

// watchHangups keeps one SIGHUP while the server starts or reloads. That is enough for any
// number of them, since the files are read only after it has been received.
func watchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}
