package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// Trust is what the settings say of callers while there is no access file.
type Trust struct {
	Networks        Networks // The part of trustedNetworks that never changes.
	HasOwnAddresses bool     // The host's own addresses are trusted too.

	items   []string // The items of trustedNetworks, as they are written.
	proxies []string // The items of trustedProxies, likewise.
}

// ParseTrust reads the setting trustedNetworks.
func ParseTrust(settings *messages.Settings) (*Trust, error) {
	t := &Trust{items: settings.TrustedItems(), proxies: SplitList(settings.TrustedProxies)}
	for _, item := range t.items {
		listed, err := ParseNetworks(item)
		if err != nil {
			return nil, fmt.Errorf("%q is no IP address or CIDR network", item)
		}
		t.Networks = append(t.Networks, listed...)
	}
	t.HasOwnAddresses = slices.Contains(t.items, messages.TrustLocal)
	return t, nil
}

// Rules returns the rules that trust the listed networks, and those hosts.
func (t *Trust) Rules(hosts []netip.Addr) *Rules {
	trusted := slices.Clone(t.Networks)
	for _, host := range hosts {
		trusted = append(trusted, netip.PrefixFrom(host, host.BitLen()))
	}
	return &Rules{trust: t, trusted: trusted}
}

// SettingWith returns the line that trusts one more item, and all that is trusted now.
func (t *Trust) SettingWith(item string) string { return lineWith("trustedNetworks", t.items, item) }

func lineWith(key string, items []string, item string) string {
	return key + "=" + strings.Join(append(slices.Clone(items), item), ",")
}

func (r *Rules) trusts(o Origin) bool {
	if o.IsHidden { // It could be anyone, so it is trusted only if every address is.
		return r.trusted.Contains(netip.IPv4Unspecified()) && r.trusted.Contains(netip.IPv6Unspecified())
	}
	return o.IsIn(r.trusted)
}

// Stranger is a caller that trustedNetworks keeps out.
type Stranger struct {
	Why  string `json:"why"`  // It names the address.
	Line string `json:"line"` // The setting that lets it in, if there is one.
}

// String puts the setting last, so that an operator can copy it without any text after it.
func (s Stranger) String() string {
	if s.Line == "" {
		return s.Why
	}
	return s.Why + "; to trust it, restart the name server with this line in its settings file: " + s.Line
}

// Stranger explains why a caller is not trusted. It returns false if the caller is trusted, or if there is an
// access file.
func (r *Rules) Stranger(o Origin) (Stranger, bool) {
	switch {
	case r.trust == nil || r.trusts(o):
		return Stranger{}, false
	case o.UntrustedProxy.IsValid():
		proxy := o.UntrustedProxy.String()
		why := proxy + " sends a PROXY header, and is not in trustedProxies"
		return Stranger{why, lineWith("trustedProxies", r.trust.proxies, proxy)}, true
	case o.IsHidden:
		return Stranger{Why: "the PROXY header has no client's address, so trustedNetworks cannot trust it"}, true
	}
	ip := o.String()
	return Stranger{ip + " is not in trustedNetworks", r.trust.SettingWith(ip)}, true
}
