// Package addresses gives clients outside a NAT the addresses at which they can
// reach the brokers.
package addresses

import (
	"maps"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Book is the content of an address file. It is immutable. A nil Book has no audiences.
type Book struct{ audiences []*Audience }

// Audience is a set of clients that share one map of addresses. A nil Audience stands for all other clients,
// and maps nothing.
type Audience struct {
	Name     string
	Port     int // The port that is opened for these clients, or zero.
	networks access.Networks
	targets  map[endpoint]endpoint
	hosts    map[string]bool   // The hosts that the keys of targets name.
	masters  map[string]string // It has the address that stands for each group's master.
}

// endpoint has an empty port if it stands for a whole host.
type endpoint struct{ host, port string }

// Audiences returns the audiences, sorted by name.
func (b *Book) Audiences() []*Audience {
	if b == nil {
		return nil
	}
	return b.audiences
}

// Named returns an audience, or the reply that there is none of that name.
func (b *Book) Named(name string) (*Audience, *messages.Error) {
	var names []string
	for _, a := range b.Audiences() {
		if a.Name == name {
			return a, nil
		}
		names = append(names, a.Name)
	}
	if len(names) == 0 {
		return nil, messages.ErrNotFound.With("the server has no audiences; set addressFile")
	}
	return nil, messages.ErrNotFound.With("the addressFile has no such audience, only " + strings.Join(names, ", "))
}

// OwnPort is a port that was opened for an audience, and the name that the audience had then. The server's main
// port has the zero OwnPort.
type OwnPort struct {
	Port     int
	Audience string
}

// For returns the audience of a client that has connected from ip. That is the audience that has the client's
// port now, or else the one for which the port was opened, or else the one with the narrowest network that has ip.
func (b *Book) For(ownPort OwnPort, ip netip.Addr) (found *Audience) {
	bits := -1
	for _, a := range b.Audiences() {
		if ownPort.Port != 0 && a.Port == ownPort.Port {
			return a
		}
		if a.Name == ownPort.Audience {
			found, bits = a, math.MaxInt
		}
		for _, network := range a.networks {
			if network.Bits() > bits && network.Contains(ip.WithZone("")) {
				found, bits = a, network.Bits()
			}
		}
	}
	return found
}

// HasHost reports whether the map has a broker at ip.
func (a *Audience) HasHost(ip netip.Addr) bool { return a != nil && a.hosts[ip.String()] }

// Map returns the address at which the audience reaches addr. If the map has no entry for it, Map returns addr
// itself, and false.
func (a *Audience) Map(addr string) (string, bool) {
	host, port, err := net.SplitHostPort(wire.DialAddress(addr))
	if a == nil || err != nil {
		return addr, false
	}
	host = canonical(host)
	to, found := a.targets[endpoint{host, port}]
	if !found {
		to, found = a.targets[endpoint{host: host}]
	}
	if !found {
		return addr, false
	}
	if to.port != "" {
		port = to.port
	}
	return net.JoinHostPort(to.host, port), true
}

// GroupAddresses returns the address that the map gives to each group's master.
func (a *Audience) GroupAddresses() map[string]string { return maps.Clone(a.masters) }

// Unmapped returns the groups' brokers that the map has no entry for. Those of a group that has an
// address need none.
func (a *Audience) Unmapped(groups ...messages.Group) (addrs []string) {
	for _, g := range groups {
		_, hasGroupAddress := a.masters[g.Name]
		for _, m := range g.Members {
			if _, isMapped := a.Map(m.Addr); !isMapped && !hasGroupAddress {
				addrs = append(addrs, m.Addr)
			}
		}
	}
	slices.Sort(addrs)
	return addrs
}

// isMaster is false for a slave that acts as the master, since no proxy sends it the group's traffic.
func isMaster(m messages.Member) bool { return m.ID == messages.MasterID && !m.IsActing }

// canonical returns the same text for all the ways to write a host. Java, for one, writes IPv6 addresses in full.
func canonical(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(host)
}
