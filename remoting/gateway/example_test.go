//go:build !race

package gateway_test

import (
	"context"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

// Querying from a second process. Both halves run here, and share only an address.
func Example() {
	ctx := context.Background()

	// The first process. `namesrv --gatewayAddress` does the same.
	ns, err := actors.Spawn(actor.NewActorSystem().Root, actors.Config{})
	if err != nil {
		panic(err)
	}
	defer ns.Stop(ctx)
	g, err := gateway.Listen("127.0.0.1:0", ns, nil)
	if err != nil {
		panic(err)
	}
	defer g.Close()
	if err := ns.PutKV(ctx, "features", "retries", "3"); err != nil {
		panic(err)
	}

	// The second process.
	system := actor.NewActorSystem()
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0))
	endpoint.Start()
	defer endpoint.Shutdown(false)
	fmt.Println(gateway.Dial(system, g.Addr()).GetKV(ctx, "features", "retries"))
	// Output: 3 <nil>
}
