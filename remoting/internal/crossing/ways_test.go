package crossing

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

// way is one real way into a server.
type way struct {
	name string // It has the word "actor" if the caller is one, and so gets notices.
	form form
	open func(*testing.T, *server) messages.API
}

var ways = []way{
	{"an actor", inMemory, func(t *testing.T, s *server) messages.API {
		return asActor(t, s.system, s.NameServer.PID(), func(r messages.Request) any { return r })
	}},
	{"the client", rocketMQ, overBothPorts},
	{"HTTP", httpJSON, overHTTP},
	{"DialPID", gateways, func(t *testing.T, s *server) messages.API {
		return gateway.DialPID(s.system, hostGateway(t, s))
	}},
	{"an actor at a hosted gateway", gateways, func(t *testing.T, s *server) messages.API {
		return asActor(t, s.system, hostGateway(t, s), encoder(t))
	}},
}

func hostGateway(t *testing.T, s *server) *actor.PID {
	pid := s.system.Root.Spawn(gateway.Props(s.NameServer, nil))
	t.Cleanup(func() { s.system.Root.Stop(pid) })
	return pid
}

func encoder(t *testing.T) func(messages.Request) any {
	return func(request messages.Request) any {
		value, err := gateway.Encode(request)
		require.NoError(t, err)
		return value
	}
}

// asActor sends each request from one plain actor. It ends a watch after its first event. For a nil request it sends
// nothing, and waits for what comes unasked.
func asActor(t *testing.T, system *actor.ActorSystem, to *actor.PID, wrap func(messages.Request) any) messages.API {
	inbox := make(chan any, 16)
	self := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case messages.Reply, *wrapperspb.BytesValue:
			inbox <- message
		}
	}))
	t.Cleanup(func() { system.Root.Stop(self) })
	exchange := func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		if request != nil {
			system.Root.RequestWithCustomSender(to, wrap(request), self)
		}
		select {
		case message := <-inbox:
			if value, isEncoded := message.(*wrapperspb.BytesValue); isEncoded {
				var err error
				message, err = gateway.Decode(value)
				require.NoError(t, err)
			}
			return kit.ResultOf(message.(messages.Reply))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		follow, isWatch := request.(*messages.Follow)
		if !isWatch {
			return exchange(ctx, request)
		}
		reply, err := exchange(ctx, follow.Watch)
		require.NoError(t, err)
		event := reply.(*messages.Event)
		follow.Yield(event)
		system.Root.RequestWithCustomSender(to, wrap(event.Ack()), self)
		return exchange(ctx, &messages.Unwatch{Watch: event.Watch})
	}
}

func connect(t *testing.T, addr string, kind messages.ClientKind) *client.Client {
	c, err := client.New(addr, client.Config{Timeout: patience, Kind: kind})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func overBothPorts(t *testing.T, s *server) messages.API {
	nameServer, controller := connect(t, s.Addr, ""), connect(t, s.ControllerAddr, "")
	return func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		if d, _ := messages.DeclarationOf(request); d.Owner == messages.OwnerController {
			return controller.Ask(ctx, request)
		}
		return nameServer.Ask(ctx, request)
	}
}

// overHTTP leaves to the server's methods the requests whose replies HTTP does not serve as they are.
func overHTTP(t *testing.T, s *server) messages.API {
	return func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		path := pathOf(request)
		if path == "" {
			return s.NameServer.Ask(ctx, request)
		}
		get, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.HTTPAddr+"/api/v1/"+path, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(get)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode, path)
		if follow, isWatch := request.(*messages.Follow); isWatch {
			follow.Yield(readServerSentEvent(t, bufio.NewScanner(response.Body)))
			return &messages.Done{}, nil
		}
		d, _ := messages.DeclarationOf(request)
		reply := reflect.New(d.Reply).Interface().(messages.Reply)
		return reply, json.NewDecoder(response.Body).Decode(reply)
	}
}

func pathOf(request messages.Request) string {
	paged := func(path string, page messages.Page, kinds any) string {
		return path + "?" + url.Values{
			"search": {page.Search}, "offset": {strconv.Itoa(page.Offset)}, "limit": {strconv.Itoa(page.Limit)},
			"kind": strings.Fields(strings.Trim(fmt.Sprint(kinds), "[]")),
		}.Encode()
	}
	switch r := request.(type) {
	case *messages.GetStatus:
		return "peers"
	case *messages.GetControllerStatus:
		return "controller"
	case *messages.ExplainRoute:
		return "topics/" + url.PathEscape(r.Topic) + "?" + url.Values{"zone": {r.Zone}, "as": {r.As}}.Encode()
	case *messages.ListAudit:
		return paged("audit", r.Page, r.Kinds)
	case *messages.ListClients:
		return paged("clients", r.Page, r.Kind)
	case *messages.ListMissingTopics:
		return paged("missing-topics", r.Page, "")
	case *messages.Follow:
		return "events?" + url.Values{
			"subject": {string(r.Watch.Subject)}, "topic": r.Watch.Topics, "namespace": {r.Watch.Namespace},
		}.Encode()
	}
	return ""
}

func readServerSentEvent(t *testing.T, lines *bufio.Scanner) *messages.Event {
	event := &messages.Event{}
	for lines.Scan() && lines.Text() != "" {
		if data, isData := strings.CutPrefix(lines.Text(), "data: "); isData {
			require.NoError(t, json.Unmarshal([]byte(data), event))
		}
	}
	return event
}
