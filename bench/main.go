// Command bench measures namesrv against other designs and other name servers, and
// simulates a fleet for the demo. It stays on loopback, unless it is given another address.
//
//	bench compare [flags]              start the servers, load them, and write a report
//	bench load -addr ADDRESS [flags]   load a server that is running, and print raw results
//	bench serve DESIGN ADDRESS         run one of the other designs
//	bench report [flags] FILE          write the report of raw results
//	bench demo [flags]                 serve a simulated fleet
//
// The packages in internal import each other one way. compare and demo are at the top; compare
// uses report, all three use servers, and that uses load and designs.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/actor-namesrv/namesrv/bench/internal/compare"
	"github.com/actor-namesrv/namesrv/bench/internal/demo"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"compare": compare.Command,
	"load":    compare.LoadCommand,
	"serve":   servers.ServeCommand,
	"report":  report.Command,
	"demo":    demo.Command,

	compare.GeneratorName: compare.GeneratorCommand,
}

func main() {
	log.SetFlags(0) // The log is the progress that a person reads on standard error.
	if err := run(os.Args[1:]); err != nil {
		log.Fatalln("bench:", err)
	}
}

func run(args []string) error {
	if len(args) == 0 || commands[args[0]] == nil {
		return errors.New("use bench compare, load, serve, report or demo; each takes -help")
	}
	stopSignals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // Dying of a closed output would leave the servers running.
	return commands[args[0]](ctx, args[1:])
}
