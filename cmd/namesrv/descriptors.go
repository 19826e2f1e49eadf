package main

import (
	"math"
	"sort"
	"syscall"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

// reservedDescriptors is for the standard streams, the listeners, the data
// folder, and the files that are read again while serving.
const reservedDescriptors = 24

// fitToDescriptors lowers the connection limits to what the process may open.
// Beyond that, newcomers would get no answer and KV could not be saved.
func fitToDescriptors(settings *messages.Settings, log *zap.Logger) {
	var limit syscall.Rlimit // Go has raised it as far as it may.
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	available, needed := int(min(limit.Cur, math.MaxInt32)), descriptorsFor(settings)
	if needed <= available {
		return
	}
	fitConnections(settings, available)
	log.Warn("lowered the connection limits to fit the limit on open files; raise that (ulimit -n) to have more",
		zap.Int("openFiles", available), zap.Int("maxConnections", settings.MaxConnections),
		zap.Int("maxHttpConnections", settings.MaxHTTPConnections), zap.Int("maxGatewayConnections", settings.MaxGatewayConnections))
}

// descriptorsFor counts nothing for a limit that is switched off.
func descriptorsFor(s *messages.Settings) int {
	count := reservedDescriptors + remoting.Descriptors(s)
	if s.HTTPAddress != "off" {
		count += s.MaxHTTPConnections + spareHTTPConnections
	}
	if isOn(s.GatewayAddress) {
		count += 2 * s.MaxGatewayConnections // Replies go over a connection of their own.
	}
	return count
}

func fitConnections(s *messages.Settings, available int) {
	atMost := func(limit *int, most int) {
		if most = max(1, most); *limit == 0 || *limit > most {
			*limit = most
		}
	}
	atMost(&s.MaxHTTPConnections, available/16)
	if isOn(s.GatewayAddress) {
		atMost(&s.MaxGatewayConnections, available/16)
	}
	trial := *s
	atMost(&s.MaxConnections, sort.Search(s.MaxConnections, func(fewer int) bool {
		trial.MaxConnections = fewer + 1
		return descriptorsFor(&trial) > available
	}))
}
