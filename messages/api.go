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

func (api API) table(ctx context.Context, request Request) (map[string]string, error) {
	reply, err := ask[*Table](ctx, api, request)
	if err != nil {
		return nil, err
	}
	return reply.Values, nil
}
