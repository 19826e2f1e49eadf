package messages

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const maxPeers = 32

// PeerAddresses returns the items of the setting peers, without repeats.
func (s *Settings) PeerAddresses() []string { return splitPeers(s.Peers) }

func splitPeers(list string) []string {
	addresses := splitList(strings.ToLower(list))
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ',' || unicode.IsSpace(r) })
}

func isHostPort(addr string) bool {
	host, port, err := net.SplitHostPort(addr)
	n, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && n != 0 && host != "" && isHost(host)
}

func peerList(field *string, key, help string) Setting {
	return checked(field, key, "", help, func(value string) error {
		addresses := splitPeers(value)
		if len(addresses) > maxPeers || len(addresses) == 0 && value != "" {
			return fmt.Errorf("a list of 1 to %d servers", maxPeers)
		}
		for _, addr := range addresses {
			if !isHostPort(addr) {
				return fmt.Errorf("a list such as a:9876;b:9876, without quotes or a comment (%q is no host:port)",
					addr)
			}
		}
		return nil
	})
}

func (s *Settings) validatePeers() error {
	switch {
	case (s.PeerAccessKey == "") != (s.PeerSecretKey == ""):
		return errors.New("peerAccessKey and peerSecretKey must be given together")
	case s.ReplicateKV && s.Peers == "":
		return errors.New("replicateKv needs the servers to be listed in peers")
	case s.ReplicateKV && s.KVConfigPath == "":
		return errors.New("replicateKv needs a data folder; set kvConfigPath")
	}
	return nil
}
