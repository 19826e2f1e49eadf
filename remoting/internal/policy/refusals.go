package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// Callers must neither flood the log nor fill the memory. So each key and each stranger
// is logged at most once in access.LogInterval, and at most maxStrangers are kept.
const (
	maxStrangers       = 8
	maxWaitingRefusals = 256
	// A refused broker tries again every 30 s, and so stays in the list.
	strangerKeptFor = 5 * time.Minute
)

// Attempt is a request that its caller lacks the role for.
type Attempt struct {
	What   string // It is, for example, "request 103".
	Needs  messages.Role
	Origin access.Origin
	Addr   string // It names the caller in the log.
	// OnController has the attempt counted for the controller's port.
	OnController bool

	AccessKey string             // It is empty unless the access file has that key.
	Signature messages.Signature // It is empty if the caller has shown no key.
}

type refusedStranger struct {
	origin access.Origin
	at     time.Time
}

// refused tells the actor of a stranger, whom it lists and logs unless it has just done so.
type refused struct {
	kit.Internal
	origin access.Origin
	fields []zap.Field
}

const refusalMessage = "refused a peer"

// Refuse counts and logs an attempt, and returns the reply to it. It never waits.
func (p *Policy) Refuse(attempt Attempt) *messages.Error {
	rules, count := p.Rules(), p.refusalsOf(attempt.OnController).Add(1)
	stranger, isStranger := rules.Stranger(attempt.Origin)
	cause := "and the access file gives that neither to " + attempt.Origin.String() +
		" nor to a valid signature or secret in this request"
	if isStranger {
		cause = "and " + stranger.String()
	}
	refusal := messages.ErrDenied.With(
		fmt.Sprintf("no permission: %s needs the role %v, %s", attempt.What, attempt.Needs, cause))

	fields := []zap.Field{
		zap.String("reason", "access"), zap.String("peer", attempt.Addr),
		zap.Error(refusal), zap.Uint64("soFar", count),
	}
	if attempt.Signature != "" {
		fields = append(fields,
			zap.String("accessKey", attempt.AccessKey), zap.String("signature", string(attempt.Signature)))
	}
	switch {
	case isStranger:
		if p.actor.MailboxDepth() < maxWaitingRefusals {
			p.actor.Offer(&refused{origin: attempt.Origin, fields: fields})
		}
	case cmp.Or(rules.LogClockOf(attempt.AccessKey), &p.logClock).TakeTurn():
		p.state.Load().log.Warn(refusalMessage, fields...)
	}
	return refusal
}

func (p *Policy) refusalsOf(isController bool) *atomic.Uint64 {
	if isController {
		return &p.controllerRefusals
	}
	return &p.refusals
}

func (a *policyActor) noteStranger(r *refused) {
	var others []refusedStranger
	for _, s := range a.strangers {
		if s.origin != r.origin {
			others = append(others, s)
		} else if time.Since(s.at) < access.LogInterval {
			return
		}
	}
	if len(others) == maxStrangers {
		if time.Since(others[0].at) < access.LogInterval {
			return
		}
		others = others[1:]
	}
	others = append(others, refusedStranger{r.origin, time.Now()})
	a.strangers = others
	a.files.log.Warn(refusalMessage, r.fields...)
}

// Strangers returns the callers that trustedNetworks has refused lately, on any way in, and
// still would refuse. The latest comes first.
func (p *Policy) Strangers() []access.Stranger {
	// The actor may have yet to note the last refusal. If it is stuck on a file, we do without that.
	ctx, cancel := context.WithTimeout(context.Background(), PollInterval)
	defer cancel()
	_ = p.actor.CatchUp(ctx)

	strangers := []access.Stranger{}
	for _, s := range slices.Backward(p.state.Load().strangers) {
		stranger, isStill := p.Rules().Stranger(s.origin)
		if isStill && time.Since(s.at) < strangerKeptFor {
			strangers = append(strangers, stranger)
		}
	}
	return strangers
}
