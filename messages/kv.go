package messages

import (
	"context"
	"log/slog"
)

var kvRequests = []Declaration{
	command[PutKV, Done](OwnerKV),
	command[DeleteKV, Done](OwnerKV),
	command[WriteKV, Done](OwnerKV),
	read[GetKV, Value](RoleRead, OwnerKV),
	read[ListKV, Table](RoleRead, OwnerKV).long(),
	read[ListNamespaces, Namespaces](RoleRead, OwnerKV),
}

// OrderNamespace is the KV namespace that holds ordered topics' configuration.
const OrderNamespace = "ORDER_TOPIC_CONFIG"

// PutKV stores a value (code 100). The reply, [*Done], comes once it is on disk.
type PutKV struct {
	isRequest
	Namespace string
	Key       string
	Value     string
	// Token is a fencing token, which keeps a late copy of the write from undoing a
	// newer one. Leave it empty: the Go client sets it. If it is not empty and not valid,
	// the write is refused with [ErrNeedsToken].
	Token string
}

// AskForToken is a [PutKV.Token] that is never valid, so that the server gives one.
const AskForToken = "?"

// ErrNeedsToken refuses a KV write whose [PutKV.Token] is not valid. The whole cause
// of the [Error] is a token with which to repeat it.
const ErrNeedsToken Code = 21900

// DeleteKV removes a key, if it exists (code 102). The reply, [*Done], comes
// once that is on disk. An emptied namespace still exists.
type DeleteKV struct {
	isRequest
	Namespace string
	Key       string
	Token     string // See [PutKV.Token].
}

func (r *PutKV) change(Reply) Change {
	return changeOfKV("put KV", AuditPutKV, AuditDrain, r.Namespace, r.Key)
}

func (r *DeleteKV) change(Reply) Change {
	return changeOfKV("delete KV", AuditDeleteKV, AuditUndrain, r.Namespace, r.Key)
}

// changeOfKV leaves the value out, since that may be a secret.
func changeOfKV(message string, kind, kindForDrains AuditKind, namespace, key string) Change {
	change := audited(kind, namespace, key)
	if namespace == DrainedNamespace {
		change = audited(kindForDrains, key, "")
	}
	return change.logged(message, slog.String("namespace", namespace), slog.String("key", key))
}

// GetKV asks for a value (code 101). The reply is [*Value], or [ErrNotFound].
type GetKV struct {
	isRequest
	Namespace string
	Key       string
}

// Value answers [GetKV].
type Value struct {
	isReply
	Value string
}

// ListKV asks for a whole namespace (code 219). The reply is [*Table], or
// [ErrNotFound].
type ListKV struct {
	isRequest
	Namespace string
}

// Table answers [ListKV] and [GetSettings].
type Table struct {
	isReply
	Values map[string]string
}

// ListNamespaces asks for the KV namespaces (code 21901). The reply is
// [*Namespaces]. Java's name server answers [ErrUnsupported].
type ListNamespaces struct{ isRequest }

// Namespaces answers [ListNamespaces].
type Namespaces struct {
	isReply
	Names []string // They are sorted.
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
