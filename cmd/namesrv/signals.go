package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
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
		log.Info("shutting down", zap.Stringer("signal", <-signals))
		close(first)
		select {
		case second := <-signals:
			log.Warn("exiting at once", zap.Stringer("signal", second))
		case <-time.After(deadline):
			log.Error("exiting, because the stop has not ended in time; the disk may be stuck", zap.Duration("deadline", deadline))
		}
		flush(log)
		os.Exit(1)
	}()
	return first
}

// watchHangups keeps a SIGHUP that comes during the start for when it is over.
func watchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

func gracefulWait(settings *messages.Settings) time.Duration {
	if !settings.EnableShutdownGracefully {
		return 0
	}
	return time.Duration(settings.ShutdownWaitTimeSeconds) * time.Second
}

func waitForLoadBalancers(settings *messages.Settings, log *zap.Logger) {
	if wait := gracefulWait(settings); wait > 0 {
		log.Info("still serving, but reporting not ready; signal again to exit at once", zap.Duration("for", wait))
		time.Sleep(wait)
	}
}
