package messages

import (
	"net"
	"strconv"
)

// HTTPPortOffset is how far above its main port a server without httpAddress serves HTTP, on loopback.
const HTTPPortOffset = 10000

// PortUse says what a port is for, in the words of an error message.
type PortUse string

// The uses.
const (
	PortForClients     PortUse = "listenPort"
	PortForController  PortUse = "the controller's port"
	PortForGateway     PortUse = "gatewayAddress"
	PortForHTTP        PortUse = "httpAddress"
	PortForDefaultHTTP PortUse = "the default httpAddress"
)

// Port is a port that a whole server listens on. A Number of 0 picks a free one.
type Port struct {
	Use    PortUse
	Host   string
	Number int
}

// Addr returns host:port.
func (p Port) Addr() string { return net.JoinHostPort(p.Host, strconv.Itoa(p.Number)) }

// Ports returns the ports that valid settings ask for, with HTTP's last. The addressFile can add more.
func (s *Settings) Ports() (ports []Port) {
	if !s.ControllerOnly {
		ports = append(ports, Port{PortForClients, s.BindAddress, s.ListenPort})
	}
	if s.EnableControllerInNamesrv || s.ControllerOnly {
		layout, _ := s.ControllerLayout() // The settings are valid.
		ports = append(ports, Port{PortForController, s.BindAddress, layout.Port})
	}
	if s.GatewayAddress != "" && s.GatewayAddress != "off" {
		host, number := splitHostPort(s.GatewayAddress)
		ports = append(ports, Port{PortForGateway, host, number})
	}
	switch main := ports[0].Number; {
	case s.HTTPAddress == "off":
		return ports
	case s.HTTPAddress != "":
		host, number := splitHostPort(s.HTTPAddress)
		return append(ports, Port{PortForHTTP, host, number})
	case main == 0:
		return append(ports, Port{PortForDefaultHTTP, "127.0.0.1", 0})
	default:
		return append(ports, Port{PortForDefaultHTTP, "127.0.0.1", main + HTTPPortOffset})
	}
}

// splitHostPort is for an address that has been checked.
func splitHostPort(addr string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(addr)
	port, _ = strconv.Atoi(digits)
	return host, port
}
