// Command bench measures namesrv against other designs and other name servers, and
// simulates a fleet for the demo. Only load leaves loopback, if it is told to.
//
//	bench compare [flags]              start the servers, load them, and write a report
//	bench load -addr ADDRESS [flags]   load a server that is running, and print raw results
//	bench serve DESIGN ADDRESS         run one of the other designs
//	bench report [flags] FILE          write the report of raw results
//	bench demo [flags]                 serve a simulated fleet
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	endings := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // A closed output must not leave the servers running.
	commands := map[string]func(context.Context, []string) error{"compare": compare, "load": loadAlone, "serve": serve, "report": report, "demo": demo}
	if len(args) == 0 || commands[args[0]] == nil {
		return errors.New("use bench compare, load, serve, report or demo; each takes -help")
	}
	return commands[args[0]](ctx, args[1:])
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
