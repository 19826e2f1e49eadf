package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// Without httpAddress, HTTP is served on loopback, at this much above listenPort.
const httpPortOffset = 10000

// listeners has nil for each port that is off. The gateway opens its port itself.
type listeners struct{ clients, http, controller net.Listener }

// open binds the ports. The caller must call close, also after an error.
func (l *listeners) open(settings *messages.Settings, log *zap.Logger) (err error) {
	l.clients, err = listen(net.JoinHostPort(settings.BindAddress, strconv.Itoa(settings.ListenPort)), "listenPort")
	if err != nil {
		return err
	}
	l.http, err = listenForHTTP(settings, log)
	if err != nil || !settings.EnableControllerInNamesrv {
		return err
	}
	layout, _ := settings.ControllerLayout() // The settings are valid.
	_, port, _ := net.SplitHostPort(layout.Self.Addr)
	address := net.JoinHostPort(settings.BindAddress, port)
	l.controller, err = listen(address, "the controller's address of "+layout.Self.ID)
	return err
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.clients, l.http, l.controller} {
		if listener != nil {
			_ = listener.Close() // If it was being served, it is closed already.
		}
	}
}

// listenForHTTP returns no listener if HTTP is off, or if its default port is taken. A port
// that the operator has not asked for must not keep the server from starting.
func listenForHTTP(settings *messages.Settings, log *zap.Logger) (net.Listener, error) {
	if settings.HTTPAddress == "off" {
		return nil, nil
	}
	port := 0
	if settings.ListenPort != 0 {
		port = settings.ListenPort + httpPortOffset
	}
	address := cmp.Or(settings.HTTPAddress, net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	listener, err := listen(address, "httpAddress")
	if err != nil && settings.HTTPAddress == "" {
		log.Warn("going on without the console, health checks and metrics; set httpAddress to have them",
			zap.Error(err))
		return nil, nil
	}
	return listener, err
}

// listen names setting in its error, as the one to change.
func listen(address, setting string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // No RocketMQ program uses it.
	listener, err := config.Listen(context.Background(), "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the port is already in use; stop what is using it, or change %s",
			address, setting)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, failure.Err)
	}
	return listener, err
}

func isOn(address string) bool { return address != "" && address != "off" }
