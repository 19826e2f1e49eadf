// Package set asks all the servers of a set, and joins their answers into one, for the commands and
// the HTTP API. It is for this module's own packages, and may change in any release; a host asks
// each server itself, as with [messages.GetHealth].
package set

import (
	"sync"

	"github.com/actor-namesrv/namesrv/messages"
)

// Server is one server, and the way to ask it.
type Server struct {
	Addr string
	messages.API
}

// askEach asks all servers at once, and returns the answers in their order.
func askEach[T any](servers []Server, ask func(Server) T) []T {
	answers := make([]T, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() { answers[i] = ask(server) })
	}
	asking.Wait()
	return answers
}
