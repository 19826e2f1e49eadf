package servers

import (
	"context"
	"net"
)

const anyPort = "127.0.0.1:0"

func listen(ctx context.Context, addr string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // The namesrv command does the same, and the comparison must be fair.
	return config.Listen(ctx, "tcp", addr)
}

// FreeAddresses returns different loopback addresses on which nothing listens.
func FreeAddresses(ctx context.Context, count int) (addresses []string, err error) {
	for range count {
		listener, err := listen(ctx, anyPort)
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // While it is open, the next one cannot get the same port.
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
