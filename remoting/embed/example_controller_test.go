package embed_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// A server with a controller, which elects a new master when the old one's connection closes.
// The host reads the elections from the controller's status.
func Example_controller() {
	if err := runController(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// epoch 1: broker 1 is the master of broker-a (first)
	// epoch 2: broker 2 is the master of broker-a (disconnected)
}

func runController(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "namesrv")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0
	settings.EnableControllerInNamesrv = true
	settings.ControllerDLegerPeers, settings.ControllerDLegerSelfID = "n0-"+addr, "n0"
	settings.ControllerStorePath = dir
	settings.NotifyBrokerRoleChanged = false // The brokers below have no ports. Leave it on for real ones.
	server, err := embed.Start(embed.Config{Settings: settings})
	if err != nil {
		return err
	}
	defer server.Close()
	select {
	case <-server.Ready():
	case err := <-server.Err():
		return err
	}

	master, err := client.New(server.ControllerAddr, client.Config{})
	if err != nil {
		return err
	}
	defer master.Close()
	slave, err := client.New(server.ControllerAddr, client.Config{})
	if err != nil {
		return err
	}
	defer slave.Close()
	if err := formGroup(ctx, master, slave); err != nil {
		return err
	}
	master.Close()

	status, err := awaitSecondElection(ctx, server)
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(status.Elections) { // The newest comes first.
		fmt.Printf("epoch %d: broker %d is the master of %s (%s)\n", e.MasterEpoch, e.MasterID, e.Group, e.Reason)
	}
	return nil
}

// awaitSecondElection polls, since the controller cannot be watched.
func awaitSecondElection(ctx context.Context, server *embed.Server) (*messages.ControllerStatus, error) {
	for {
		status, err := server.NameServer.GetControllerStatus(ctx)
		if err != nil || len(status.Elections) >= 2 {
			return status, err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case err := <-server.Err():
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// formGroup sends what two brokers with enableControllerMode send by themselves.
func formGroup(ctx context.Context, master, slave *client.Client) error {
	const cluster, group = "shop", "broker-a"
	const addr1, addr2 = "127.0.0.1:10911", "127.0.0.1:10921"
	heartbeat := func(id int64, addr string) messages.Request {
		return &messages.ControllerHeartbeat{Cluster: cluster, Group: group, ID: id, Addr: addr, Timeout: time.Minute}
	}
	steps := []struct {
		broker  *client.Client
		request messages.Request
	}{
		{master, &messages.ClaimID{Cluster: cluster, Group: group, ID: 1, CheckCode: addr1 + ";1"}},
		{master, heartbeat(1, addr1)},
		{master, &messages.ElectMaster{Cluster: cluster, Group: group, ID: 1}},
		{slave, &messages.ClaimID{Cluster: cluster, Group: group, ID: 2, CheckCode: addr2 + ";2"}},
		{slave, heartbeat(2, addr2)},
		// Only a broker that its master has reported as in sync can be elected.
		{master, &messages.AlterSyncSet{Group: group, MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: []int64{1, 2}}},
	}
	for _, step := range steps {
		if _, err := step.broker.Ask(ctx, step.request); err != nil {
			return fmt.Errorf("%T: %w", step.request, err)
		}
	}
	return nil
}

// freeAddr is needed because the controller's list of nodes cannot have port 0.
func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
