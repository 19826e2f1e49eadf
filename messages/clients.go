package messages

import (
	"context"
	"time"
)

var clientRequests = []Declaration{
	read[ListClients, Clients](RoleRead, OwnerClients).long(),
	read[ListMissingTopics, MissingTopics](RoleRead, OwnerClients).long(),
}

// ListClients asks who is connected over TCP (code 21913). The reply is [*Clients].
type ListClients struct {
	isRequest
	Page
	Kind ClientKind `json:"kind,omitempty"` // If it is set, the reply has only those.
}

// ClientKind is what a connection is for. The server knows which connections are brokers'. The
// other kinds are what the caller claims to be.
type ClientKind string

// The kinds of connection.
const (
	KindClient  ClientKind = "client" // A producer, a consumer, mqadmin, or any other program.
	KindBroker  ClientKind = "broker"
	KindPeer    ClientKind = "peer"    // Another server of the set.
	KindCommand ClientKind = "command" // A command of namesrv, such as the one that asks.
)

// ClientKinds returns every kind of connection.
func ClientKinds() []ClientKind { return []ClientKind{KindClient, KindBroker, KindPeer, KindCommand} }

// Clients answers [ListClients].
type Clients struct {
	isReply
	Clients []Client `json:"clients"` // The oldest comes first.
	Total   int      `json:"total"`   // It counts the matches on all pages.
	// Counts has all connections by kind, whatever was searched for. Earlier releases leave it out.
	Counts map[ClientKind]int `json:"counts,omitempty"`
}

// Client is one connection that has sent a request.
type Client struct {
	Kind      ClientKind `json:"kind"`
	Addr      string     `json:"addr"`
	Language  string     `json:"language"`
	Version   int64      `json:"version"`
	Release   string     `json:"release"` // It is the name of Version, such as 5.3.3.
	IsBroker  bool       `json:"isBroker"`
	Audience  string     `json:"audience,omitempty"` // It is named in the addressFile.
	AccessKey string     `json:"accessKey,omitempty"`
	Signature Signature  `json:"signature,omitempty"`
	TLS       bool       `json:"tls"`

	Since       time.Time `json:"since"`
	LastRequest time.Time `json:"lastRequest"`
	LastCode    int64     `json:"lastCode"`
	Requests    uint64    `json:"requests"`
}

// Signature is the result of checking a client's signature. It is empty for a client that does not sign.
type Signature string

// The results of a check.
const (
	SignatureValid      Signature = "valid"
	SignatureWrong      Signature = "wrong secret"
	SignatureUnknownKey Signature = "unknown key" // Its name is withheld, since it may be a misplaced secret.
	SignatureUnchecked  Signature = "unchecked"   // There is no accessFile.
)

// ListMissingTopics asks which unknown topics clients have asked for (code 21914). The
// reply is [*MissingTopics].
type ListMissingTopics struct {
	isRequest
	Page
}

// MissingTopics answers [ListMissingTopics].
type MissingTopics struct {
	isReply
	Topics []MissingTopic `json:"topics"` // The one asked for most comes first.
	Total  int            `json:"total"`  // It counts the matches on all pages.
}

// MissingTopic is a topic that has been asked for, and still has no route.
type MissingTopic struct {
	Topic     string    `json:"topic"`
	Lookups   uint64    `json:"lookups"`
	LastAsked time.Time `json:"lastAsked"`
	Askers    []string  `json:"askers"` // The last few hosts, the latest first.
}

// ListClients sends [ListClients].
func (api API) ListClients(ctx context.Context, page Page) (*Clients, error) {
	return ask[*Clients](ctx, api, &ListClients{Page: page})
}

// ListMissingTopics sends [ListMissingTopics].
func (api API) ListMissingTopics(ctx context.Context, page Page) (*MissingTopics, error) {
	return ask[*MissingTopics](ctx, api, &ListMissingTopics{Page: page})
}
