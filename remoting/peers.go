package remoting

import (
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// Two sockets follow a peer, one checks its address, and Raft takes the rest.
const socketsPerPeer = 8

// joinPeers has the name server follow its peers, if it has any, and adds their requests to the table.
func (s *Server) joinPeers() error {
	if len(s.ns.Settings().PeerAddresses()) == 0 {
		return nil
	}
	set, leave, err := cluster.Join(s.ns, s.dialer(), s.log)
	if err != nil {
		return err
	}
	s.leave, s.started = leave, set.Started()
	for code, h := range s.table {
		if !isForPeers(code) {
			h.opens = set.Filled()
			s.table[code] = h
		}
	}
	if kv := set.KV(); kv != nil {
		s.handOver = kv.HandOver
		s.table[protocol.CodeRaft] = raftHandler(kv)
		s.table[protocol.CodePropose] = proposalHandler(kv)
	}
	return nil
}

// isForPeers reports whether a request is answered while the server is filling, so that servers
// which start together do not wait for each other.
func isForPeers(code int64) bool {
	return code == protocol.CodeGetStatus || code == protocol.CodeWatch || code == protocol.CodePoll
}
