package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func newWatchCommand() *cobra.Command {
	var httpAddress string
	cmd := cli.RemoteCommand(&cobra.Command{
		Use:       "watch [brokers | topics [TOPIC...] | kv NAMESPACE]",
		Short:     "Print the current state and then each change",
		ValidArgs: []string{"brokers", "topics", "kv"},
	}, func(ctx context.Context, s *cli.Servers, args []string) error {
		request, err := parseWatch(args)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		if httpAddress != "" {
			err = watchOverHTTP(ctx, httpAddress, request, s)
		} else {
			err = watchServers(ctx, s, request)
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
	cmd.Flags().StringVar(&httpAddress, "httpAddress", "",
		"watch over HTTP instead, at this `address` or URL, without reconnecting")
	return cmd
}

func parseWatch(args []string) (*messages.Watch, error) {
	switch subject := messages.Subject(slices.Concat(args, []string{"brokers"})[0]); {
	case subject == messages.SubjectTopics:
		return &messages.Watch{Subject: subject, Topics: args[1:]}, nil
	case subject == messages.SubjectKV && len(args) == 2:
		return &messages.Watch{Subject: subject, Namespace: args[1]}, nil
	case subject == messages.SubjectBrokers && len(args) <= 1:
		return &messages.Watch{Subject: subject}, nil
	}
	return nil, errors.New("watch takes brokers, topics [TOPIC...] or kv NAMESPACE")
}

func watchServers(ctx context.Context, s *cli.Servers, request *messages.Watch) error {
	c, err := client.New(s.AddressList(), s.Config)
	if err != nil {
		return err
	}
	defer c.Close()
	for event, err := range c.Watch(ctx, request) {
		if err != nil {
			return err
		}
		if s.AsJSON {
			err = printJSONLine(s.Cmd.OutOrStdout(), *event)
		} else {
			err = printEvent(s.Output, event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printJSONLine writes route by route, since the line can be gigabytes.
func printJSONLine(out io.Writer, event messages.Event) error {
	routes := event.Routes
	event.Routes = nil
	head, _ := json.Marshal(event) // An event always encodes.
	unwritten, separator, end := bytes.NewBuffer(bytes.TrimSuffix(head, []byte("}"))), `,"routes":[`, "}\n"
	for i := range routes {
		route, _ := json.Marshal(&routes[i])
		unwritten.WriteString(separator)
		unwritten.Write(route)
		if _, err := unwritten.WriteTo(out); err != nil {
			return err
		}
		separator, end = ",", "]}\n"
	}
	unwritten.WriteString(end)
	_, err := unwritten.WriteTo(out)
	return err
}

func printEvent(out cli.Output, e *messages.Event) error {
	for lines := range describeEvent(e) {
		var rows cli.Table
		for _, line := range lines {
			rows.Add(time.Now().Format(time.TimeOnly), fmt.Sprint("rev ", e.Revision), string(e.Kind), line)
		}
		if err := cli.Show(out, e, rows); err != nil {
			return err
		}
	}
	return nil
}

// describeEvent yields an event's lines, those of one route at a time.
func describeEvent(e *messages.Event) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		lines := describeAllButRoutes(e)
		switch {
		case e.Kind == messages.EventLagged:
			lines = []string{"fell behind or lost its server; the current state follows once a server answers"}
		case len(lines)+len(e.Routes) == 0:
			lines = []string{"empty"}
		}
		for i := 0; yield(lines) && i < len(e.Routes); i++ {
			lines = describeRoute(&e.Routes[i])
		}
	}
}

func describeAllButRoutes(e *messages.Event) (lines []string) {
	broker := func(b messages.Broker) string {
		return fmt.Sprintf("broker %s/%s id %d at %s", b.Cluster, b.Group, b.ID, b.Addr)
	}
	for _, d := range e.Departed {
		lines = append(lines, fmt.Sprintf("%s left: %s", broker(d.Broker), d.Reason))
	}
	for _, b := range e.Brokers {
		lines = append(lines, fmt.Sprintf("%s, data version %d", broker(b), b.Version.Counter))
	}
	for _, topic := range e.RemovedTopics {
		lines = append(lines, "topic "+topic+" removed")
	}
	for _, key := range e.RemovedKeys {
		lines = append(lines, "key "+key+" removed")
	}
	for _, key := range slices.Sorted(maps.Keys(e.Values)) {
		lines = append(lines, "key "+key+" = "+e.Values[key])
	}
	return lines
}

func describeRoute(shared *messages.SharedRoute) (lines []string) {
	var places []string
	for _, q := range shared.Route.Queues {
		places = append(places,
			fmt.Sprintf("%s (read %d, write %d, perm %d)", q.Group, q.ReadQueues, q.WriteQueues, q.Perm))
	}
	for _, g := range shared.Route.Groups {
		for _, m := range g.Members {
			places = append(places, m.Addr)
		}
	}
	for _, topic := range shared.Topics {
		lines = append(lines, "topic "+topic+" on "+strings.Join(places, ", "))
	}
	return lines
}
