package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/set"
)

// Survey fills in Statuses. It also adds the peers of the listed servers to the list, and drops the repeats.
// No server may be left out, since each has its own routes and audit trail, and without replicateKv its own drains.
func (s *Servers) Survey(ctx context.Context) error {
	status := func(api messages.API) (*messages.Status, error) { return AskOurs(ctx, api, api.GetStatus) }
	s.named = cmp.Or(s.named, s.AddressList())
	listed, err := askEachOf(s, s.named, status)
	if err != nil {
		return err
	}
	s.Statuses = withoutRepeats(listed)
	s.Listed = len(s.Statuses)
	if peers := unlistedPeers(s.Statuses); len(peers) > 0 {
		further, _ := askEachOf(s, strings.Join(peers, ";"), status) // A server has checked these addresses.
		s.Statuses = withoutRepeats(append(s.Statuses, further...))
	}
	var list []string
	for _, a := range s.Statuses {
		list = append(list, a.Server)
	}
	s.List = strings.Join(list, ";")
	return nil
}

// Refusal returns an error if a listed server is running, and has turned the survey away. That is a mistake
// in the command, and says nothing about the set.
func (s *Servers) Refusal() error {
	for _, a := range s.Statuses[:s.Listed] {
		if errors.Is(a.Err, messages.ErrDenied) {
			return fmt.Errorf("%s: %w; check --accessKey and its secret", a.Server, a.Err)
		}
		if errors.Is(a.Err, errNoNameServer) {
			return fmt.Errorf("%s: %w", a.Server, a.Err)
		}
	}
	return nil
}

// withoutRepeats keeps the first name of a server that has several.
func withoutRepeats(statuses []Answer[*messages.Status]) (distinct []Answer[*messages.Status]) {
	for _, a := range statuses {
		isSame := func(earlier Answer[*messages.Status]) bool {
			haveAnswered := a.Err == nil && earlier.Err == nil
			return earlier.Server == a.Server || haveAnswered && a.Value.Instance == earlier.Value.Instance
		}
		if !slices.ContainsFunc(distinct, isSame) {
			distinct = append(distinct, a)
		}
	}
	return distinct
}

// unlistedPeers returns none if the list is long enough to have them all, since it may have them under
// the names of another network.
func unlistedPeers(statuses []Answer[*messages.Status]) (addrs []string) {
	isSelf := func(peer messages.PeerStatus) bool { return peer.State == messages.PeerSelf }
	for _, a := range statuses {
		if a.Err != nil {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(a.Value.Peers), isSelf)
		if len(others) < len(statuses) {
			continue
		}
		for _, peer := range others {
			isListed := func(listed Answer[*messages.Status]) bool { return listed.Server == peer.Addr }
			if !slices.ContainsFunc(statuses, isListed) && !slices.Contains(addrs, peer.Addr) {
				addrs = append(addrs, peer.Addr)
			}
		}
	}
	return addrs
}

// Set returns a way to ask each server of the survey. It does not wait again for one that has not answered,
// nor send our own requests to Java's, which may leave them unanswered.
func (s *Servers) Set() (servers []set.Server) {
	for _, a := range s.Statuses {
		ask := func(ctx context.Context, request messages.Request) (messages.Reply, error) {
			_, isForAnyServer := request.(*messages.GetClusters)
			switch isJavas := errors.Is(a.Err, ErrNotOurs); {
			case isJavas && !isForAnyServer:
				return nil, messages.ErrUnsupported.With(ErrNotOurs.Error())
			case !isJavas && a.Err != nil:
				return nil, a.Err
			}
			return AskAt(s, a.Server, func(api messages.API) (messages.Reply, error) { return api.Ask(ctx, request) })
		}
		servers = append(servers, set.Server{Addr: a.Server, API: ask})
	}
	return servers
}
