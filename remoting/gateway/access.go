package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

// Check returns the error that [Listen] would for these settings.
func Check(settings *messages.Settings) error {
	if settings.TLSServerMode == "enforcing" {
		return errors.New("the gateway has no TLS, so it would let in the plain callers that " +
			"tls.server.mode=enforcing refuses; turn it off (gatewayAddress), or do not enforce TLS")
	}
	return nil
}

// addressOf returns where the message at hand comes from. A host's remote does not tell
// that, so there the sender's own word is all that we have. A caller that lies there
// does not get the reply.
func (r *relay) addressOf(ctx actor.Context) string {
	if r.links == nil {
		return ctx.Sender().GetAddress()
	}
	if ctx.MessageHeader() == nil {
		return ""
	}
	return ctx.MessageHeader().Get(peerHeader)
}

// originOf takes a wildcard address for this host, which is where it leads when dialled.
func originOf(address string) access.Origin {
	origin := access.OriginAt(address)
	if origin.IsHidden {
		return access.Origin{}
	}
	return origin
}

// authorize gives a caller no more than an unsigned request over TCP would get.
func (r *relay) authorize(address string, request messages.Declaration) *messages.Error {
	if r.settings.AccessFile != "" && request.Role > messages.RoleRead {
		return messages.ErrDenied.With("with an accessFile, the gateway only reads")
	}
	return checkRole(r.policy, address, request.Request.Name(), request.Role)
}

func checkRole(guard *policy.Policy, address, what string, needed messages.Role) *messages.Error {
	origin := originOf(address)
	if guard.Rules().RoleAt(origin) >= needed {
		return nil
	}
	logged := fmt.Sprintf("%.100s", address) // On a host's remote, the caller has written it.
	return guard.Refuse(policy.Attempt{What: what, Needs: needed, Origin: origin, Addr: logged})
}

// endIfForbidden puts a refusal in place of an event whose subscriber has lost its role.
func (r *relay) endIfForbidden(o *outgoing) {
	event, _ := o.reply.(*messages.Event)
	lazy, isLazy := o.reply.(*routing.LazyEvent)
	if isLazy {
		event = &lazy.Event
	}
	if event == nil {
		return
	}
	refusal := checkRole(r.policy, o.back.peer, "Watch", messages.RoleRead)
	if refusal != nil {
		o.reply, o.unwatch = refusal, &messages.Unwatch{Watch: event.Watch}
	}
}

// mayName reports whether the system at peer may name that actor, as a sender or as one
// that has stopped. The gateway dials a sender, and evicts the brokers of an actor that
// has stopped, so a stranger must keep to its own host.
func (f *inboundFilter) mayName(peer string, pid *actor.PID) bool {
	host, _, _ := net.SplitHostPort(pid.GetAddress())
	_, notIP := netip.ParseAddr(host)
	if notIP == nil || host == "localhost" {
		named, actual := originOf(host), originOf(peer)
		if named == actual || named.IsLoopback() && actual.IsLoopback() {
			return true
		}
	}
	return checkRole(f.policy, peer, "speaking for an actor at another address", messages.RoleRead) == nil
}
