package policy

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// WarnOfTrust logs how trustedNetworks may surprise the operator of a port that is bound
// to that address. The zero address stands for all of the host's.
func WarnOfTrust(settings *messages.Settings, bound netip.Addr, log *zap.Logger) {
	proxies, _ := access.ParseNetworks(settings.TrustedProxies) // The policy reports its error.
	if hasVastNetwork(proxies) {
		log.Warn("trustedProxies has much of the internet, and whoever is in it can claim any address; " +
			"list only your proxies")
	}
	trust, err := access.ParseTrust(settings)
	if settings.AccessFile != "" || err != nil {
		return
	}
	reachedAt, err := outwardAddresses()
	if err != nil && trust.HasOwnAddresses {
		log.Warn("cannot list this host's addresses, so trustedNetworks lacks any public one; "+
			"under systemd, add AF_NETLINK to RestrictAddressFamilies", zap.Error(err))
	}
	if bound.IsValid() {
		reachedAt = []netip.Addr{bound}
	}
	warning := trustWarning(trust, settings.HasDefaultTrust(), reachedAt)
	if warning != "" {
		log.Warn(warning)
	}
}

// hasVastNetwork reports whether a network is larger than any that one owner has,
// as /2 is in place of /32.
func hasVastNetwork(networks access.Networks) bool {
	return slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Bits() < 7 })
}

// A bridge for containers has a private address, but leads to no other host.
var containerBridge = regexp.MustCompile(`^(docker|br-|virbr|podman|cni|lxcbr|lxdbr)`)

// outwardAddresses returns those at which other hosts may reach this one.
func outwardAddresses() (outward []netip.Addr, err error) {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && !containerBridge.MatchString(i.Name) {
			addrs, _ := i.Addrs() // The interface may just have gone.
			outward = append(outward, ipsOf(addrs)...)
		}
	}
	return outward, err
}

func trustWarning(trust *access.Trust, isDefault bool, reachedAt []netip.Addr) string {
	rules := trust.Rules(nil)
	outward := slices.DeleteFunc(reachedAt, func(ip netip.Addr) bool { return !ip.IsGlobalUnicast() })
	switch {
	case rules.RoleAt(access.Origin{}) < messages.RoleAdmin:
		return "trustedNetworks leaves out loopback, so commands and the console on this host are refused; " +
			"unless that is meant, set " + trust.SettingWith(messages.TrustLocal)
	case len(outward) == 0:
		return ""
	case hasVastNetwork(trust.Networks):
		return "trustedNetworks has much of the internet, so nearly anyone who can reach this port can delete topics " +
			"or pose as a broker; narrow it, or set accessFile"
	case isDefault && !slices.ContainsFunc(outward, trust.Networks.Contains):
		return fmt.Sprintf("this server has only public addresses, such as %v, so brokers and mqadmin on other hosts "+
			"will be refused; list their addresses or networks, as in %s", outward[0], trust.SettingWith("ADDRESS"))
	}
	return ""
}
