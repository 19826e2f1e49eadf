// Package cluster joins a name server to the other servers of its set.
//
// Routes never go through Raft. A [Set] has a PeerActor for each address of the setting peers,
// which follows that peer's tables and passes them on to the RouteActor.
//
// KV and the controller each have a Raft group, which a GroupActor hosts behind a [Group]. Raft
// knows the members only by their ids. An address is only a way to reach a member: a link asks
// each listed address who is there, and reports that to the GroupActor. All that follows from the
// reports, such as who votes, is decided by the pure methods of a survey.
//
// The goroutines of this package only wait for a socket, for the disk or for Raft. They keep no
// state between events, and tell an actor what has happened.
package cluster
