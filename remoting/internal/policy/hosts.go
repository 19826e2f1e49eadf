package policy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// hostsInterval is how often names are resolved, and how long that may take.
const hostsInterval = 5 * time.Second

// trustedHosts adds to trustedNetworks the addresses that can change: this host's own, and
// those of its peers and the controller's nodes. Names are resolved in the background, so that
// no request waits for DNS.
type trustedHosts struct {
	trust   *access.Trust
	resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)
	listed  []netip.Addr
	names   []string

	resolved [][]netip.Addr // It has an item for each of the names.
	further  []netip.Addr   // The rules trust these beside trustedNetworks.
	rules    *access.Rules
}

func newTrustedHosts(trust *access.Trust, s *messages.Settings) *trustedHosts {
	h := &trustedHosts{trust: trust, resolve: net.DefaultResolver.LookupNetIP}
	servers := s.PeerAddresses()
	if s.EnableControllerInNamesrv {
		layout, _ := s.ControllerLayout() // The controller reports its error.
		for _, node := range layout.Nodes {
			if node != layout.Self {
				servers = append(servers, node.Addr)
			}
		}
	}
	for _, server := range servers {
		host, _, _ := net.SplitHostPort(server)
		ip, err := netip.ParseAddr(host)
		if err == nil {
			h.listed = append(h.listed, ip)
		} else if !slices.Contains(h.names, host) {
			h.names = append(h.names, host)
		}
	}
	h.resolved = make([][]netip.Addr, len(h.names))
	return h
}

// resolveNames keeps a name's addresses while DNS fails, so that an outage of DNS does
// not split the servers. A name that no longer exists loses them.
func (h *trustedHosts) resolveNames(ctx context.Context) [][]netip.Addr {
	addrs := slices.Clone(h.resolved)
	ctx, cancel := context.WithTimeout(ctx, hostsInterval)
	defer cancel()
	var lookups sync.WaitGroup
	for i, name := range h.names {
		lookups.Go(func() {
			found, err := h.resolve(ctx, "ip", name)
			failure, _ := errors.AsType[*net.DNSError](err)
			if err == nil || failure != nil && failure.IsNotFound {
				addrs[i] = found
			}
		})
	}
	lookups.Wait()
	return addrs
}

// update returns new rules only if they differ, since every connection is then judged anew.
func (h *trustedHosts) update(resolved [][]netip.Addr) *access.Rules {
	h.resolved = resolved
	all := slices.Concat(h.listed, slices.Concat(h.resolved...))
	if h.trust.HasOwnAddresses {
		own, _ := net.InterfaceAddrs() // The start has warned of an error.
		all = append(all, ipsOf(own)...)
	}
	var further []netip.Addr
	for _, ip := range all {
		if !ip.IsUnspecified() && !h.trust.Networks.Contains(ip) {
			further = append(further, ip.Unmap().WithZone(""))
		}
	}
	slices.SortFunc(further, netip.Addr.Compare)
	if h.rules == nil || !slices.Equal(further, h.further) {
		h.further, h.rules = further, h.trust.Rules(further)
	}
	return h.rules
}

func ipsOf(addrs []net.Addr) (ips []netip.Addr) {
	for _, addr := range addrs {
		prefix, err := netip.ParsePrefix(addr.String())
		if err == nil {
			ips = append(ips, prefix.Addr())
		}
	}
	return ips
}
