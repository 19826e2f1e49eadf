package remoting

import (
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/remoting/internal/peers"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
)

// Two follow a peer, and Raft takes the rest.
const socketsPerPeer = 8

// joinPeers adds to the table what a server with peers needs. It returns nil for any other.
func joinPeers(backend Backend, table transport.Table, policy *security.Policy, log *zap.Logger) (*peers.Set, error) {
	ns, canJoin := backend.(peers.Backend)
	if !canJoin {
		return nil, nil
	}
	set, err := peers.Open(ns, dialerOf(backend.Settings(), policy), log)
	if set == nil {
		return nil, err
	}
	for code, handler := range table {
		if !isForPeers(code) {
			handler.Opens = set.Filled()
			table[code] = handler
		}
	}
	if kv := set.KV(); kv != nil {
		table[protocol.CodeRaft], table[protocol.CodePropose] = raftHandler(kv.Group), proposalHandler(kv.Group)
	}
	return set, nil
}

// isForPeers reports whether a request is answered while the server is filling, so
// that servers which start together do not wait for each other.
func isForPeers(code int64) bool {
	return code == protocol.CodeGetStatus || code == protocol.CodeWatch || code == protocol.CodePoll
}
