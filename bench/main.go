// Command bench measures namesrv against a lock-based twin and other name
// servers, and simulates a fleet for the demo. It stays on loopback.
//
//	bench compare [flags]   write a report
//	bench demo [flags]      serve a simulated fleet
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
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) > 0 && args[0] == "compare":
		return compare(ctx, args[1:])
	case len(args) > 0 && args[0] == "demo":
		return demo(ctx, args[1:])
	case len(args) == 3 && args[0] == "serve": // How compare starts the servers that live here.
		listener, err := listen(ctx, "127.0.0.1:"+args[2])
		if err != nil {
			return err
		}
		return serveVariant(ctx, args[1], listener)
	}
	return errors.New("use bench compare or bench demo; each takes -help")
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
