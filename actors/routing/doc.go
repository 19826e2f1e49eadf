// Package routing holds the name server's routing rules, as a pure state machine. Apart from
// [LazyEvent], it is for this module's own packages, and may change in any release; a host uses
// [github.com/actor-namesrv/namesrv/actors].
//
// [Tables] takes a request and the current time, and returns an [Outcome]: the reply, and what the
// caller must do next, such as setting a timer or sending a notice. The package has no clock,
// goroutine, I/O or logger. [Tables.Freeze] returns a [View], which is one immutable state of the
// tables that any number of goroutines may read.
//
// # Parts
//
// Files without a prefix have the rules of a single server: registering and removing brokers,
// leases, operators' commands, lookups, and the difference between two Views.
//
// The files named peers_*.go have the rules for servers that share their routes. A server encodes
// its changes with [View.DeltaSince]. Its peer applies them to a [Mirror], and passes a
// [PeerSnapshot] of that to [Tables.Hear]. The other rules reach this part in four places:
// markDirty when a group changes, stopHearing when a broker is lost, stopFollowing when a group's
// queues are edited, and reconcile at the end of each step. Without peers, stopHearing removes the
// broker and the others do nothing.
//
// The files named stored_*.go have the format in which a View is saved to disk, whole or as the
// changes since. Deltas are built from the same types, so those must stay readable by other releases.
//
// # Brokers
//
// A group is the brokers that share a brokerName: a master, with id 0, and its slaves. Each of them
// is a member of the group, and has a lease that ends unless the broker registers again or sends a
// heartbeat. A term is the time for which one broker holds one id without a break.
//
// A server knows a broker in one of three ways:
//
//   - First-hand: the broker has registered with this server.
//   - Second-hand: a peer knows the broker first-hand, which is called the peer's claim on it.
//   - Provisional: the broker comes from the disk or from a peer that does not claim it, and has not
//     registered since. It is also called unheard until its first heartbeat.
//
// # Data structures
//
// The tables are built so that a change takes time in proportion to what it changes, and so that
// their size does not depend on how their state was reached.
//
//   - Every table is a copy-on-write map. Freezing a View copies no entries, and comparing two Views
//     skips what they share.
//   - A layout is a topic's queues on all its groups. Topics with equal queues share one layout,
//     which is found by a digest of the queues and dropped when its last topic goes.
//   - A placement is the set of topics that are on exactly the same groups. Placements are the index
//     from a group to its topics.
//   - An origin records how a queue was set, which decides whether a later registration may
//     overwrite it. No route shows it, so it is kept outside the layouts.
//   - Fingerprints are hashes of what each group last declared. They let a repeated registration
//     skip the topics that have not changed.
//
// These must agree with each other. So change a group's queues through an editor, which updates
// all of them.
package routing
