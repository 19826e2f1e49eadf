package embed

import "github.com/actor-namesrv/namesrv/remoting"

func doneOf(*remoting.Server) <-chan struct{} { return nil }
func errOf(*remoting.Server) error            { return nil }

func startedOf(*remoting.Server) <-chan struct{} {
	started := make(chan struct{})
	close(started)
	return started
}
