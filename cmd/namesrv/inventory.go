package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
)

const lookupsInFlight = 64

// inventory is all that a name server holds, as text that can be compared.
type inventory map[item]string

type item struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func takeInventory(ctx context.Context, api messages.API, namespaces []string) (inventory, error) {
	inv := inventory{}
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return nil, err
	}
	hasMaster := map[string]bool{}
	for _, g := range clusters.Groups {
		inv[item{"group", g.Name}] = fmt.Sprintf("cluster %s, zone %q, enableActingMaster %t", g.Cluster, g.Zone, g.ActingMaster)
		for _, m := range g.Members {
			inv[item{"broker", fmt.Sprintf("%s id %d", g.Name, m.ID)}] = m.Addr
		}
		hasMaster[g.Name] = showsMaster(g)
	}
	if err := inv.addRoutes(ctx, api, hasMaster); err != nil {
		return nil, err
	}
	for _, namespace := range namespaces {
		values, err := api.ListKV(ctx, namespace)
		if err != nil && !errors.Is(err, messages.ErrNotFound) {
			return nil, err
		}
		for key, value := range values {
			inv[item{"kv", url.PathEscape(namespace) + "/" + key}] = value // Escaped, so that a/b + c is not a + b/c.
		}
	}
	return inv, nil
}

func showsMaster(g messages.Group) bool {
	return len(g.Members) > 0 && g.Members[0].ID == messages.MasterID
}

func (inv inventory) addRoutes(ctx context.Context, api messages.API, hasMaster map[string]bool) error {
	topics, err := listTopics(ctx, api, "")
	if err != nil {
		return err
	}
	texts := make([]string, len(topics))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(lookupsInFlight)
	for i, topic := range topics {
		lookups.Go(func() error {
			route, err := api.GetRoute(ctx, topic)
			if err == nil {
				texts[i] = routeText(route, hasMaster)
			} else if !errors.Is(err, messages.ErrNoTopic) { // It may have gone since it was listed.
				return err
			}
			return nil
		})
	}
	err = lookups.Wait()
	for i, text := range texts {
		if text != "" {
			inv[item{"route", topics[i]}] = text
		}
	}
	return err
}

// routeText leaves the brokers out, so that a missing slave is one difference
// and not one for each topic.
func routeText(route *messages.Route, hasMaster map[string]bool) string {
	var parts []string
	for _, q := range route.Queues {
		parts = append(parts, fmt.Sprintf("%s: read %d, write %d, perm %d, sysFlag %d", q.Group, q.ReadQueues, q.WriteQueues, q.Perm, q.SysFlag))
	}
	for _, g := range route.Groups {
		if showsMaster(g) && !hasMaster[g.Name] {
			parts = append(parts, "acting master in "+g.Name)
		}
	}
	return strings.Join(append(parts, routeExtras(route)...), "; ")
}
