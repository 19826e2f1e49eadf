package client

import (
	"context"
	"errors"

	"github.com/actor-namesrv/namesrv/messages"
)

// writeKV gets a fencing token for a write, and sends that with every copy. A server that wakes up with one of
// those then cannot undo newer writes. Java's server and earlier releases ignore the question for a token, and
// make the write at once.
func (c *Client) writeKV(ctx context.Context, withToken func(string) messages.Request) (messages.Reply, error) {
	// Independent servers each need a token of their own, and a token can expire.
	const spareAttempts = 8
	token := messages.AskForToken
	for range len(c.addresses) + spareAttempts {
		result := c.tryEach(ctx, withToken(token))
		refusal, isRefused := errors.AsType[*messages.Error](result.err)
		if !isRefused || refusal.Code != messages.ErrNeedsToken {
			return result.reply, result.err
		}
		token = refusal.Cause
	}
	return nil, messages.ErrBusy.With("the write's fencing token has expired at each attempt")
}

// asKVWrite returns a function that copies a KV write, with a token. It returns nil for any other request, and
// for a write whose caller sees to its token.
func asKVWrite(request messages.Request) (withToken func(string) messages.Request) {
	if r, ok := request.(*messages.PutKV); ok && r != nil && r.Token == "" {
		return func(token string) messages.Request {
			return &messages.PutKV{Namespace: r.Namespace, Key: r.Key, Value: r.Value, Token: token}
		}
	}
	if r, ok := request.(*messages.DeleteKV); ok && r != nil && r.Token == "" {
		return func(token string) messages.Request {
			return &messages.DeleteKV{Namespace: r.Namespace, Key: r.Key, Token: token}
		}
	}
	if r, ok := request.(*messages.WriteKV); ok && r != nil && r.Token == "" {
		return func(token string) messages.Request { return &messages.WriteKV{Writes: r.Writes, Token: token} }
	}
	return nil
}
