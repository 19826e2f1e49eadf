package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
)

// furtherPorts is the listeners of the addressFile's audiences, by port.
type furtherPorts map[int]net.Listener

// OpenFurtherPorts serves the ports that the addressFile names, at the listener's own
// address, and opens and closes them as that file changes.
func (s *Server) OpenFurtherPorts() error {
	if s.settings.AddressFile == "" {
		return nil
	}
	open := furtherPorts{}
	err := s.fitPorts(open)
	s.Go(func(ctx context.Context) {
		s.followPorts(ctx, open)
		for _, listener := range open {
			_ = listener.Close()
		}
	})
	return err
}

func (s *Server) followPorts(ctx context.Context, open furtherPorts) {
	for ticks := time.Tick(security.PollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if err := s.fitPorts(open); !s.security.PortFails.Swap(err != nil) && err != nil {
				s.log.Error("cannot open a port of the addressFile; trying again", zap.Error(err))
			}
		}
	}
}

func (s *Server) fitPorts(open furtherPorts) (failures error) {
	host, _, _ := net.SplitHostPort(s.Addr().String())
	wanted := map[int]bool{}
	for _, audience := range s.Addresses().Audiences() {
		if wanted[audience.Port] = true; audience.Port == 0 || open[audience.Port] != nil {
			continue
		}
		var config net.ListenConfig
		config.SetMultipathTCP(false)
		listener, err := config.Listen(s.closing, "tcp", net.JoinHostPort(host, strconv.Itoa(audience.Port)))
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("addressFile: %s.port: %w", audience.Name, err))
			continue
		}
		open[audience.Port] = listener
		s.goroutines.Go(func() { s.accept(listener, addresses.Door{Port: audience.Port, Audience: audience.Name}) })
		s.log.Info("serving an audience", zap.String("audience", audience.Name), zap.Stringer("address", listener.Addr()))
	}
	for port, listener := range open {
		if !wanted[port] && failures == nil { // Until the new ports are open, the old ones serve.
			_ = listener.Close()
			delete(open, port)
		}
	}
	return failures
}
