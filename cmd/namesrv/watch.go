package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func newWatchCommand() *cobra.Command {
	var s servers
	var address string
	cmd := &cobra.Command{
		Use:       "watch [brokers | topics [TOPIC...] | kv NAMESPACE]",
		Short:     "Print the current state and then each change, over HTTP",
		ValidArgs: []string{"brokers", "topics", "kv"},
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := eventsURL(address, s.addressList(), args)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			if err := follow(ctx, source, s.output); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	s.addFlags(cmd)
	cmd.Flags().StringVar(&address, "httpAddress", "", "the server's HTTP `address` or URL (default: the first name server, at its port + 10000)")
	return cmd
}

func eventsURL(address, serverList string, args []string) (string, error) {
	query := url.Values{"subject": {slices.Concat(args, []string{"brokers"})[0]}}
	switch subject := query.Get("subject"); {
	case subject == "topics":
		query["topic"] = args[1:]
	case subject == "kv" && len(args) == 2:
		query.Set("namespace", args[1])
	case subject != "brokers" || len(args) > 1:
		return "", errors.New("watch takes brokers, topics [TOPIC...] or kv NAMESPACE")
	}
	if address == "" {
		addresses, err := client.SplitAddresses(serverList)
		if err != nil {
			return "", err
		}
		colon := strings.LastIndexByte(addresses[0], ':')
		port, _ := strconv.Atoi(addresses[0][colon+1:]) // It has been checked.
		address = net.JoinHostPort(strings.Trim(addresses[0][:colon], "[]"), strconv.Itoa(port+httpPortOffset))
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	return strings.TrimSuffix(address, "/") + "/api/v1/events?" + query.Encode(), nil
}

func follow(ctx context.Context, source string, out output) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w; watch needs the server's httpAddress, which Java's server lacks", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return fmt.Errorf("%s answered %s: %s", source, response.Status, bytes.TrimSpace(reason))
	}
	return readEvents(response.Body, func(data io.Reader) error {
		if out.asJSON {
			_, err := io.Copy(out.cmd.OutOrStdout(), data)
			return err
		}
		return decodeInParts(data, func(part *messages.Event) error {
			var rows table
			for _, line := range describeEvent(part) {
				rows.add(time.Now().Format(time.TimeOnly), fmt.Sprint("rev ", part.Revision), fmt.Sprintf("%-6s", part.Kind), line)
			}
			return show(out, part, rows)
		})
	})
}

func describeEvent(e *messages.Event) (lines []string) {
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
	for _, shared := range e.Routes {
		var places []string
		for _, q := range shared.Route.Queues {
			places = append(places, fmt.Sprintf("%s (read %d, write %d, perm %d)", q.Group, q.ReadQueues, q.WriteQueues, q.Perm))
		}
		for _, g := range shared.Route.Groups {
			for _, m := range g.Members {
				places = append(places, m.Addr)
			}
		}
		for _, topic := range shared.Topics {
			lines = append(lines, "topic "+topic+" on "+strings.Join(places, ", "))
		}
	}
	for _, key := range e.RemovedKeys {
		lines = append(lines, "key "+key+" removed")
	}
	for _, key := range slices.Sorted(maps.Keys(e.Values)) {
		lines = append(lines, "key "+key+" = "+e.Values[key])
	}
	switch {
	case e.Kind == messages.EventLagged:
		return []string{"fell behind; the current state follows"}
	case len(lines) == 0:
		return []string{"empty"}
	}
	return lines
}
