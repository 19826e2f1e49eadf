package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// inventory is all that a name server holds, as text that can be compared.
type inventory map[item]string

type item struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	group string // The group that it is part of, if any.
}

func groupItem(group string) item { return item{"group", group, group} }

func brokerItem(group string, id int64) item {
	return item{"broker", fmt.Sprintf("%s id %d", group, id), group}
}

func takeInventory(ctx context.Context, api messages.API, namespaces []string) (inventory, error) {
	inv := inventory{}
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range clusters.Groups {
		inv[groupItem(g.Name)] = fmt.Sprintf("cluster %s, zone %q, enableActingMaster %t", g.Cluster, g.Zone,
			g.ActingMaster)
		for _, m := range g.Members {
			inv[brokerItem(g.Name, m.ID)] = m.Addr
		}
	}
	if err := inv.addRoutes(ctx, api); err != nil {
		return nil, err
	}
	kv, err := persistence.FetchKV(ctx, api, namespaces)
	for namespace, values := range kv {
		for key, value := range values {
			name := url.PathEscape(namespace) + "/" + key // It is escaped, so that a/b + c is not a + b/c.
			inv[item{Kind: "kv", Name: name}] = value
		}
	}
	return inv, err
}

func (inv inventory) addRoutes(ctx context.Context, api messages.API) error {
	topics, err := listTopics(ctx, api, "")
	if err != nil {
		return err
	}
	texts := make([]string, len(topics))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(cli.RequestsInFlight)
	for i, topic := range topics {
		lookups.Go(func() error {
			route, err := api.GetRoute(ctx, topic)
			if err == nil {
				texts[i] = inv.routeText(route)
			} else if !errors.Is(err, messages.ErrNoTopic) { // It may have gone since it was listed.
				return err
			}
			return nil
		})
	}
	err = lookups.Wait()
	for i, text := range texts {
		if text != "" {
			inv[item{Kind: "route", Name: topics[i]}] = text
		}
	}
	return err
}

// routeText describes a route as a JSON object by group, with what belongs to none
// under "". It leaves the brokers out, since they have items of their own.
func (inv inventory) routeText(route *messages.Route) string {
	parts := map[string]string{}
	for _, q := range route.Queues {
		parts[q.Group] = fmt.Sprintf("read %d, write %d, perm %d, sysFlag %d", q.ReadQueues, q.WriteQueues, q.Perm,
			q.SysFlag)
	}
	for _, g := range route.Groups {
		if _, hasMaster := inv[brokerItem(g.Name, messages.MasterID)]; cli.ShowsMaster(g) && !hasMaster {
			parts[g.Name] += ", acting master"
		}
	}
	if extras := routeExtras(route); len(extras) > 0 {
		parts[""] = strings.Join(extras, "; ")
	}
	text, _ := json.Marshal(parts) // Strings always encode.
	return string(text)
}

// split replaces a route with an item for each of its groups.
func (inv inventory) split(route item) {
	var parts map[string]string
	_ = json.Unmarshal([]byte(inv[route]), &parts) // An absent route has none.
	delete(inv, route)
	for group, text := range parts {
		inv[item{route.Kind, route.Name, group}] = text
	}
}
