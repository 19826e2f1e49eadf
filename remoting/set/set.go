// Package set asks all the servers of a set, and joins their answers into one. The commands and the
// HTTP API both use it. It is for this module's own packages.
package set

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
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

// Plain rewords the error of a request to one server. The client's own words are for a list of
// servers, and would say that none has answered.
func Plain(addr string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it has not answered in time")
	}
	if errors.Is(err, client.ErrUnavailable) {
		return errors.New(strings.TrimPrefix(err.Error(), client.ErrUnavailable.Error()+": "+addr+": "))
	}
	return err
}
