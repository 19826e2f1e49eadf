package embed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// listeners has nil for each port that is off.
type listeners struct{ clients, http, controller, gateway net.Listener }

// open binds the ports. The caller must call close, also after an error.
func (l *listeners) open(ports []messages.Port, log *zap.Logger) (err error) {
	for _, port := range ports {
		switch port.Use {
		case messages.PortForClients:
			l.clients, err = listen(port)
		case messages.PortForController:
			l.controller, err = listen(port)
		case messages.PortForHTTP:
			l.http, err = listen(port)
		case messages.PortForDefaultHTTP:
			l.http = listenIfFree(port, ports, log)
		case messages.PortForGateway:
			l.gateway, err = listen(port)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.clients, l.http, l.controller, l.gateway} {
		if listener != nil {
			_ = listener.Close() // If it was being served, it is closed already.
		}
	}
}

// listenIfFree returns nil if HTTP's default port is taken, also by one of the server's own. A port
// that the operator has not asked for must not keep the server from starting.
func listenIfFree(port messages.Port, all []messages.Port, log *zap.Logger) (listener net.Listener) {
	err := checkNotShared(port, all)
	if err == nil {
		listener, err = listen(port)
	}
	if err != nil {
		log.Warn("going on without the console, health checks and metrics; set httpAddress to have them",
			zap.Error(err))
	}
	return listener
}

var errPortInUse = errors.New("the port is already in use")

func listen(port messages.Port) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // No RocketMQ program uses it.
	listener, err := config.Listen(context.Background(), "tcp", port.Addr())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w; stop what is using it, or change %s",
			port.Addr(), errPortInUse, port.Use)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w", port.Addr(), failure.Err)
	}
	return listener, err
}

func isOn(address string) bool { return address != "" && address != "off" }
