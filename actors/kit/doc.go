// Package kit is what the name server's actors are made of. It is for this module's
// own packages, and may change in any release; a host uses
// [github.com/actor-namesrv/namesrv/actors].
//
// A [Family] is one name server's actors: a Supervisor and its children, the members.
// Every member gets the same treatment. A panic costs it one message, a stop answers
// its callers first, and its mailbox is shown in the metrics.
//
// A member that owns state changes it alone, and publishes each new value through a
// [Writer], for anyone to read through a [Reader]. It then emits an [Event], from which
// the log, the audit trail, the metrics and the watches all learn of the change.
//
// A message reaches a member in one of three forms. A [Call] carries a request of
// package messages. A [Task] is a message of our own, whose sender waits until it has
// been dealt with. Any other message embeds [Internal], and nobody waits for it.
package kit
