package remoting

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

// Recover does the work of "namesrv recover", which a host should run instead. It prepares a
// stopped server's folders after KV's Raft group or the controller has lost its majority for good.
// It must be called for each server in turn. It returns what has come of each group.
func Recover(ctx context.Context, settings *messages.Settings) (done []cluster.Recovered, err error) {
	if settings, err = sources.Complete(settings, nil); err != nil {
		return nil, err
	}
	configs, _, err := certs.Load(settings)
	if err != nil {
		return nil, fmt.Errorf("TLS: %w", err)
	}
	return cluster.Recover(ctx, settings, &outbound.Dialer{
		TLS: func() *tls.Config { return configs.Dialling }, AccessKey: settings.PeerAccessKey,
		SecretKey: settings.PeerSecretKey,
	})
}
