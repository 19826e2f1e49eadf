package serve

import (
	"io"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"google.golang.org/grpc/grpclog"

	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// Start scripts wait for these words.
const (
	bootLine           = "The Name Server boot success. serializeType=JSON, address %s\n"
	controllerBootLine = "The ControllerManager boot success. serializeType=JSON, address %s\n"
)

// gcPercent lets the heap grow by a third between collections, where Go would let it double. Lookups
// make no garbage, so on an ordinary day that costs next to no processor time.
const gcPercent = 33

// serve runs a server until a signal comes. It returns an error if a listener dies, so that
// a service manager starts the server again.
func serve(cmd *cobra.Command, config embed.Config) error {
	// The gateway logs its own failures. gRPC would write to standard error unescaped, and could block on it.
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log := config.Logger
	signalled := watchSignals(log, config.Settings.ShutdownWait()+stopDeadline)
	hangups := watchHangups()
	server, err := embed.Start(config)
	if err != nil {
		return err
	}
	defer server.Close()

	for started := server.Started(); ; {
		select {
		case <-started:
			started = nil
			flush(log) // A start script may read the log as soon as it sees the next line.
			if server.Addr != "" {
				cmd.Printf(bootLine, server.Addr)
			}
			if server.ControllerAddr != "" {
				cmd.Printf(controllerBootLine, server.ControllerAddr)
			}
		case <-hangups:
			log.Info("reloading the access, address and TLS files", zap.Stringer("signal", syscall.SIGHUP))
			server.Reload()
		case <-signalled:
			return nil
		case err := <-server.Err():
			return err
		}
	}
}
