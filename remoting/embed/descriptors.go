package embed

import (
	"cmp"
	"sort"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// reservedDescriptors is for the standard streams, the listeners, the data
// folder, and the files that are read again while serving.
const reservedDescriptors = 24

// fitToDescriptors lowers the connection limits to what the process may open.
// Beyond that, new clients would get no answer and KV could not be saved.
func fitToDescriptors(settings *messages.Settings, log *zap.Logger) {
	available := openFilesAllowed()
	if available == 0 || descriptorsFor(settings) <= available {
		return
	}
	fitConnections(settings, available)
	log.Warn("lowered the connection limits to fit the limit on open files; raise that (ulimit -n) to have more",
		zap.Int("openFiles", available), zap.Int("maxConnections", settings.MaxConnections),
		zap.Int("maxHttpConnections", settings.MaxHTTPConnections),
		zap.Int("maxGatewayConnections", settings.MaxGatewayConnections))
}

// descriptorsFor returns the most files that a server with these settings has open.
func descriptorsFor(s *messages.Settings) int {
	const noLimit = 1 << 28
	count := reservedDescriptors + remoting.Descriptors(s)
	if s.HTTPAddress != "off" {
		count += cmp.Or(s.MaxHTTPConnections, noLimit) + limits.SpareHTTPConnections
	}
	if isOn(s.GatewayAddress) {
		count += 2 * cmp.Or(s.MaxGatewayConnections, noLimit) // Replies go over a connection of their own.
	}
	return count
}

// fitConnections gives HTTP and the gateway a small part of the available descriptors, and
// maxConnections as many as are left.
func fitConnections(s *messages.Settings, available int) {
	atMost := func(limit *int, most int) {
		most = max(1, most)
		if *limit == 0 || *limit > most {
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
