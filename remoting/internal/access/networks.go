package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/actor-namesrv/namesrv/messages"
)

// Networks is a set of addresses.
type Networks []netip.Prefix

// Contains reports whether addr is in the set.
func (n Networks) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// namedNetworks has the words that a list may use in place of networks.
var namedNetworks = map[string]Networks{
	messages.TrustLocal: {netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
	messages.TrustPrivate: {
		netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"),
		netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("fc00::/7"),
		netip.MustParsePrefix("100.64.0.0/10"), // Carriers, clouds and overlay networks share it.
		netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("fe80::/10"),
	},
}

// ParseNetworks reads a list of addresses, CIDR networks and the words "local" and "private". Its error does not
// quote the list, which may come from a file with secrets.
//
// Here "local" is loopback alone. The host's other addresses can pass to another host while the server runs, so
// a set that never changes must not have them. A caller that follows them adds them with [Trust.Rules].
func ParseNetworks(list string) (Networks, error) {
	var networks Networks
	for i, item := range SplitList(list) {
		if named, ok := namedNetworks[strings.ToLower(item)]; ok {
			networks = append(networks, named...)
			continue
		}
		prefix, err := netip.ParsePrefix(item)
		if addr, notAddr := netip.ParseAddr(item); notAddr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("item %d must be an address or a CIDR network, such as 192.0.2.0/24, "+
				"or the word local or private", i+1)
		}
		const mappedBits = 96 // An IPv4 address that is written as IPv6 has so many bits in front of it.
		if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
		}
		networks = append(networks, prefix)
	}
	return networks, nil
}

// SplitList returns the items of a list that is separated by commas, semicolons or white space.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}
