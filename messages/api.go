package messages

import (
	"context"
	"fmt"
)

// API sends a request and waits for its reply; an [*Error] reply is returned
// as the error. Its methods are the requests in typed form. The embedded
// server, the TCP client and the gateway all offer it.
type API func(ctx context.Context, request Request) (Reply, error)

// Ask sends any request.
func (api API) Ask(ctx context.Context, request Request) (Reply, error) { return api(ctx, request) }

func ask[R Reply](ctx context.Context, api API, request Request) (R, error) {
	reply, err := api(ctx, request)
	typed, ok := reply.(R)
	if err == nil && !ok {
		err = fmt.Errorf("%T was answered with %T", request, reply)
	}
	return typed, err
}

func (api API) do(ctx context.Context, request Request) error {
	_, err := ask[*Done](ctx, api, request)
	return err
}

// RegisterBroker sends [RegisterBroker].
func (api API) RegisterBroker(ctx context.Context, request *RegisterBroker) (*Registered, error) {
	return ask[*Registered](ctx, api, request)
}

// UnregisterBroker sends [UnregisterBroker].
func (api API) UnregisterBroker(ctx context.Context, request *UnregisterBroker) error {
	return api.do(ctx, request)
}

// Heartbeat sends [Heartbeat].
func (api API) Heartbeat(ctx context.Context, request *Heartbeat) error { return api.do(ctx, request) }

// QueryDataVersion sends [QueryDataVersion].
func (api API) QueryDataVersion(ctx context.Context, request *QueryDataVersion) (*VersionStatus, error) {
	return ask[*VersionStatus](ctx, api, request)
}

// GetRoute sends [GetRoute].
func (api API) GetRoute(ctx context.Context, topic string) (*Route, error) {
	return api.GetZoneRoute(ctx, topic, "")
}

// GetZoneRoute sends [GetRoute] with a zone.
func (api API) GetZoneRoute(ctx context.Context, topic, zone string) (*Route, error) {
	return ask[*Route](ctx, api, &GetRoute{Topic: topic, Zone: zone})
}

// GetClusters sends [GetClusters].
func (api API) GetClusters(ctx context.Context) (*Clusters, error) {
	return ask[*Clusters](ctx, api, &GetClusters{})
}

// GetMembers sends [GetMembers].
func (api API) GetMembers(ctx context.Context, cluster, group string) (*Members, error) {
	return ask[*Members](ctx, api, &GetMembers{Cluster: cluster, Group: group})
}

// ListTopics sends [ListTopics]. The cluster is only for [ClusterTopics].
func (api API) ListTopics(ctx context.Context, filter TopicFilter, cluster string) (*TopicList, error) {
	return ask[*TopicList](ctx, api, &ListTopics{Filter: filter, Cluster: cluster})
}

// RegisterTopic sends [RegisterTopic].
func (api API) RegisterTopic(ctx context.Context, topic string, queues ...Queue) error {
	return api.do(ctx, &RegisterTopic{Topic: topic, Queues: queues})
}

// DeleteTopic sends [DeleteTopic]. An empty cluster means all.
func (api API) DeleteTopic(ctx context.Context, topic, cluster string) error {
	return api.do(ctx, &DeleteTopic{Topic: topic, Cluster: cluster})
}

// WipeWritePerm sends [WipeWritePerm].
func (api API) WipeWritePerm(ctx context.Context, group string) (*TopicCount, error) {
	return ask[*TopicCount](ctx, api, &WipeWritePerm{Group: group})
}

// AddWritePerm sends [AddWritePerm].
func (api API) AddWritePerm(ctx context.Context, group string) (*TopicCount, error) {
	return ask[*TopicCount](ctx, api, &AddWritePerm{Group: group})
}

// PutKV sends [PutKV].
func (api API) PutKV(ctx context.Context, namespace, key, value string) error {
	return api.do(ctx, &PutKV{Namespace: namespace, Key: key, Value: value})
}

// GetKV sends [GetKV].
func (api API) GetKV(ctx context.Context, namespace, key string) (string, error) {
	reply, err := ask[*Value](ctx, api, &GetKV{Namespace: namespace, Key: key})
	if err != nil {
		return "", err
	}
	return reply.Value, nil
}

// DeleteKV sends [DeleteKV].
func (api API) DeleteKV(ctx context.Context, namespace, key string) error {
	return api.do(ctx, &DeleteKV{Namespace: namespace, Key: key})
}

// ListKV sends [ListKV].
func (api API) ListKV(ctx context.Context, namespace string) (map[string]string, error) {
	return api.table(ctx, &ListKV{Namespace: namespace})
}

// ListNamespaces sends [ListNamespaces].
func (api API) ListNamespaces(ctx context.Context) ([]string, error) {
	reply, err := ask[*Namespaces](ctx, api, &ListNamespaces{})
	if err != nil {
		return nil, err
	}
	return reply.Names, nil
}

// GetSettings sends [GetSettings].
func (api API) GetSettings(ctx context.Context) (map[string]string, error) {
	return api.table(ctx, &GetSettings{})
}

// UpdateSettings sends [UpdateSettings].
func (api API) UpdateSettings(ctx context.Context, changes map[string]string) (*SettingsUpdated, error) {
	return ask[*SettingsUpdated](ctx, api, &UpdateSettings{Changes: changes})
}

func (api API) table(ctx context.Context, request Request) (map[string]string, error) {
	reply, err := ask[*Table](ctx, api, request)
	if err != nil {
		return nil, err
	}
	return reply.Values, nil
}
