package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// RequestsInFlight is how many requests a subcommand has unanswered at one server.
const RequestsInFlight = 64

// AnyFleet returns the groups as the first name server that answers has them.
func AnyFleet(ctx context.Context, s *Servers) (*messages.Fleet, error) {
	return AskAny(s, func(api messages.API) (*messages.Fleet, error) { return AskOurs(ctx, api, api.GetFleet) })
}

// ShowsMaster reports whether a group, as a server has listed it, has a member with id 0.
func ShowsMaster(g messages.Group) bool {
	return len(g.Members) > 0 && g.Members[0].ID == messages.MasterID
}

// MasterOf returns the address and the epoch of a group's master, as a name server knows them.
// A master registers as id 0, with its epoch as its state version. That can be too low, if a
// reply from its former master reached it late.
func MasterOf(ctx context.Context, api messages.API, g messages.Group) (addr string, epoch int64, err error) {
	if !ShowsMaster(g) {
		return "", 0, nil
	}
	version, err := api.QueryDataVersion(ctx, &messages.QueryDataVersion{
		Cluster: g.Cluster, Group: g.Name, Addr: g.Members[0].Addr,
	})
	if err != nil {
		return "", 0, err
	}
	return g.Members[0].Addr, cmp.Or(version.Stored, &messages.DataVersion{}).StateVersion, nil
}

// ReadAllKV reads every namespace of one server.
func ReadAllKV(ctx context.Context, api messages.API, progress *Progress) (persistence.KV, error) {
	names, err := api.ListNamespaces(ctx)
	if errors.Is(err, messages.ErrUnsupported) {
		return nil, errors.New("this name server cannot list its KV namespaces; " +
			"Java's keeps them all in its kvConfig.json")
	}
	if err != nil {
		return nil, err
	}
	kv := persistence.KV{}
	for i := range names {
		progress.Step(fmt.Sprintf("KV: %d of %d namespaces read", i, len(names)))
		fetched, err := persistence.FetchKV(ctx, api, names[i:i+1])
		if err != nil {
			return nil, err
		}
		maps.Copy(kv, fetched)
	}
	return kv, nil
}
