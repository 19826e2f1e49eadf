// Package checkup is the HealthActor, which remembers what no other state shows: the brokers that were
// turned away, and the room on the disk. It also answers [messages.GetHealth].
package checkup

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

const (
	// A broker tries again after 30 s, or after a minute at most, and so stays listed while it is refused.
	refusalKeptFor = 65 * time.Second
	// Anybody can be refused, so both the list of each kind and the mailbox are bounded.
	maxRefusals  = 256
	maxTextBytes = 512
	tidyInterval = 5 * time.Second
)

type (
	refused struct {
		kit.Internal
		refusalKey
		cause string
	}
	tidy struct{ kit.Internal }
)

type refusalKey struct {
	kind    messages.ProblemKind
	subject string
}

type refusal struct {
	cause string
	at    time.Time
}

// view is what the actor publishes.
type view struct {
	refusals map[refusalKey]refusal
	shortage string // It describes a disk that is short of space, and is empty if none is.
	isFull   bool   // It says that this disk has next to no space left.
}

type healthActor struct {
	state kit.Writer[view]
	dirs  []string
}

// Checkup is the HealthActor as others see it.
type Checkup struct {
	self  *kit.Ref
	state kit.Reader[view]
	// Sources must be set before the family starts.
	Sources
}

// Add adds the HealthActor to a family.
func Add(family *kit.Family, settings *messages.Settings) *Checkup {
	writer, reader := kit.NewState(&view{refusals: map[refusalKey]refusal{}})
	a, c := &healthActor{state: writer}, &Checkup{state: reader}
	if settings.KVConfigPath != "" {
		a.dirs = append(a.dirs, filepath.Dir(settings.KVConfigPath))
	}
	if settings.EnableControllerInNamesrv {
		a.dirs = append(a.dirs, settings.ControllerStore())
	}
	c.self = family.Add(string(messages.OwnerHealth), a, func(request messages.Request) kit.Work {
		if r, ok := request.(*messages.GetHealth); ok && r.Peer != "" {
			return func() messages.Reply { return c.askPeer(family.Context(), r.Peer) }
		}
		return func() messages.Reply { return c.examine(family) }
	})
	return c
}

// NoteRefusal has the server's health name a broker, or its host, for the next minute. It never waits.
func (c *Checkup) NoteRefusal(kind messages.ProblemKind, subject, cause string) {
	if c.self.MailboxDepth() < maxRefusals {
		c.self.Offer(&refused{refusalKey: refusalKey{kind, shortened(subject)}, cause: shortened(cause)})
	}
}

func shortened(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], ""))
}

func (a *healthActor) Receive(ctx actor.Context) {
	next := *a.state.Load()
	switch message := ctx.Message().(type) {
	case *refused:
		if _, isListed := next.refusals[message.refusalKey]; isListed || next.count(message.kind) < maxRefusals {
			next.refusals = maps.Clone(next.refusals)
			next.refusals[message.refusalKey] = refusal{message.cause, time.Now()}
		}
	case *actor.Started, *tidy:
		next.shortage, next.isFull = a.findShortage()
		next.refusals = maps.Clone(next.refusals)
		maps.DeleteFunc(next.refusals, func(_ refusalKey, r refusal) bool { return time.Since(r.at) > refusalKeptFor })
		kit.After(ctx, tidyInterval, &tidy{})
	}
	a.state.Publish(&next)
}

func (v *view) count(kind messages.ProblemKind) (count int) {
	for key := range v.refusals {
		if key.kind == kind {
			count++
		}
	}
	return count
}

// findShortage runs here, and not for each question, since a disk that hangs would hold that up.
func (a *healthActor) findShortage() (shortage string, isFull bool) {
	const plenty, leastShare, nextToNothing = 1 << 30, 20, 1 << 20
	for _, dir := range a.dirs {
		if free, total := persistence.Space(dir); free < min(plenty, total/leastShare) && !isFull {
			shortage, isFull = fmt.Sprintf("%s has %d MiB free, of %d", dir, free>>20, total>>20), free < nextToNothing
		}
	}
	return shortage, isFull
}
