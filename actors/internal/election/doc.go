// Package election holds the controller's rules, as a state machine with no clock or I/O.
//
// The controller gives brokers their ids, keeps each group's in-sync set, and elects its master. Each
// method of [Node] takes one input and the current time, and returns an [Outcome] that says what the
// caller must do next.
//
// # State
//
// A Node has two kinds of state. The groups are the same on all nodes, and change only through
// [Node.Apply], which is given the entries of Raft's log. What a node has heard from each broker is
// its own knowledge, and is not replicated. The leader decides from both, and proposes an entry with
// the changed group. That entry has no effect if the group has changed in the meantime.
//
// # Brokers
//
// A node keeps a presence for each broker that it knows of. The rules ask three things of it:
//
//   - A broker is heard while its heartbeats arrive. Only a broker that is heard can be elected.
//   - It is alive if it is heard, or if it is presumed alive because this node has had no chance to
//     hear it. So is a master that another node may hear, which the leader finds out by an inquiry.
//     A master that is alive is replaced only at an operator's request, or when it is stopping.
//   - It is present if it is heard, or has just tried to register. A rebuild takes the brokers that
//     are present as the group's members.
//
// # Groups that may be out of date
//
// A slave cuts its log to match its master's, so electing the wrong broker destroys messages. The
// rules therefore grant no ids and hold no ordinary elections for a group in one of these states:
//
//   - A group is unconfirmed after an import, a recovery or a rebuild, because the brokers may have
//     gone on since its state was saved. It is confirmed when its members' logs have been compared.
//   - A group is stale if a broker contradicts its state, for example with a later epoch. An operator
//     must then rebuild it from what the brokers report.
package election
