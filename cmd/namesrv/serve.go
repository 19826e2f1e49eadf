package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/persistence/properties"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

// Start scripts wait for these words.
const bootLine = "The Name Server boot success. serializeType=JSON, address %s\n"

func newServeCommand() *cobra.Command {
	var from sources
	var printSettings bool
	cmd := &cobra.Command{
		Use:   "namesrv",
		Short: "A drop-in replacement for Apache RocketMQ's NameServer",
		Long: `A drop-in replacement for Apache RocketMQ's NameServer. With no command, it serves.

Each flag below is also a key of the settings file, and an environment variable:
--listenPort is listenPort and NAMESRV_LISTEN_PORT. Flags beat the environment,
which beats the file.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, warnings, err := from.load()
			if err != nil {
				return err
			}
			log, queue := newLogger(settings, cmd.ErrOrStderr())
			defer flush(log)
			for _, warning := range warnings {
				log.Warn(warning)
			}
			if printSettings {
				flush(log)
				_, err := cmd.OutOrStdout().Write(properties.Format(settings.Values()))
				return err
			}
			return serve(cmd, actors.Config{Settings: settings, SettingsFile: from.file, Logger: log}, queue.metrics())
		},
	}
	cmd.Flags().BoolVarP(&printSettings, "printConfigItem", "p", false, "print the settings and exit")
	from.addFlags(cmd.Flags())
	return cmd
}

// serve starts the parts in order, and stops them in reverse.
func serve(cmd *cobra.Command, config actors.Config, logMetrics prometheus.Collector) error {
	settings, log := config.Settings, config.Logger
	signalled := watchSignals(log, gracefulWait(settings)+stopDeadline)
	fitToDescriptors(settings, log)
	listener, err := listen(cmd.Context(), net.JoinHostPort(settings.BindAddress, strconv.Itoa(settings.ListenPort)), "listenPort")
	if err != nil {
		return err
	}
	ns, err := actors.Spawn(newActorSystem(log).Root, config)
	if err != nil {
		return err
	}
	defer func() { _ = ns.Stop(context.WithoutCancel(cmd.Context())) }() // Only a context can fail it.

	server, err := remoting.Serve(listener, ns, log)
	if err != nil {
		return err
	}
	defer server.Close()

	console, err := startHTTP(cmd.Context(), ns, server, log, logMetrics)
	if err != nil {
		return err
	}
	defer console.close()

	if isOn(settings.GatewayAddress) {
		g, err := gateway.Listen(settings.GatewayAddress, ns, log)
		if err != nil {
			return err
		}
		defer g.Close()
		log.Info("serving remote actor systems, without authentication", zap.String("address", g.Addr()))
	}

	address := net.JoinHostPort(settings.BindAddress, strconv.Itoa(portOf(server.Addr())))
	log.Info("serving", zap.String("address", address), zap.String("kvConfigPath", settings.KVConfigPath), zap.String("version", buildVersion()))
	flush(log) // A start script may read the log as soon as it sees the next line.
	cmd.Printf(bootLine, address)

	<-signalled
	console.drain()
	waitForLoadBalancers(settings, log)
	return nil
}

func isOn(address string) bool { return address != "" && address != "off" }

func portOf(addr net.Addr) int {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.Port
	}
	return 0
}

func listen(ctx context.Context, address, setting string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // No RocketMQ program uses it.
	listener, err := config.Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the port is already in use; stop what is using it, or change %s", address, setting)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, failure.Err)
	}
	return listener, err
}
