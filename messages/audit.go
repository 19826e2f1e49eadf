package messages

import (
	"context"
	"slices"
	"time"
)

var auditRequests = []Declaration{
	read[ListAudit, Audit](RoleRead, OwnerAudit).long(),
}

// AuditKind is what an [AuditEntry] is about.
type AuditKind string

// These are the kinds of entry. The comment on each says what its Subject is.
const (
	AuditJoined        AuditKind = "joined"          // A group, which has a broker more, or one at a new id.
	AuditLeft          AuditKind = "left"            // A group.
	AuditRegisterTopic AuditKind = "register-topic"  // A topic.
	AuditDeleteTopic   AuditKind = "delete-topic"    // A topic.
	AuditWipe          AuditKind = "wipe-write-perm" // A group.
	AuditUnwipe        AuditKind = "add-write-perm"  // A group.
	AuditDrain         AuditKind = "drain"           // A group.
	AuditUndrain       AuditKind = "undrain"         // A group.
	AuditDecommission  AuditKind = "decommission"    // A group.
	AuditPutKV         AuditKind = "put-kv"          // A namespace.
	AuditDeleteKV      AuditKind = "delete-kv"       // A namespace.
	AuditSettings      AuditKind = "settings"        // The keys.
	AuditElection      AuditKind = "election"        // A group.
	AuditDesignate     AuditKind = "designate"       // A group.
	AuditClean         AuditKind = "clean"           // A group.
	AuditRebuild       AuditKind = "rebuild"         // A group.
	AuditImport        AuditKind = "import"          // The controller, or KV.
	AuditRecover       AuditKind = "recover"         // The controller or KV, also after a detach.
	AuditRefused       AuditKind = "refused"         // That of the request, if its header names one.
)

// AuditKinds returns every kind of entry.
func AuditKinds() []AuditKind {
	kinds := []AuditKind{AuditJoined, AuditLeft, AuditElection, AuditRegisterTopic, AuditDrain, AuditUndrain}
	for _, declaration := range Declarations() {
		if declaration.Audited != "" && !slices.Contains(kinds, declaration.Audited) {
			kinds = append(kinds, declaration.Audited)
		}
	}
	return append(kinds, AuditRecover, AuditRefused)
}

// AuditEntry is one thing that happened. It never holds a KV value.
type AuditEntry struct {
	Time    time.Time `json:"time"`
	Kind    AuditKind `json:"kind"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"` // It is meant for people to read.

	// These say who asked for it, if anyone did.
	Caller    string `json:"caller,omitempty"`
	AccessKey string `json:"accessKey,omitempty"` // It names the key that they signed with.

	// These are set for AuditJoined and AuditLeft.
	Broker    *Broker   `json:"broker,omitempty"`
	Reason    Reason    `json:"reason,omitempty"`
	LastHeard time.Time `json:"lastHeard,omitzero"` // It is zero if this server never heard it.
}

// ListAudit asks what has happened on one server (code 21912). The reply is [*Audit].
type ListAudit struct {
	isRequest
	Page
	Kinds []AuditKind `json:"kinds,omitempty"` // An empty list means all kinds.
}

// Audit answers [ListAudit].
type Audit struct {
	isReply
	Entries []AuditEntry `json:"entries"` // The latest comes first.
	Total   int          `json:"total"`   // It counts the matches on all pages.
}

// ListAudit sends [ListAudit].
func (api API) ListAudit(ctx context.Context, page Page, kinds ...AuditKind) (*Audit, error) {
	return ask[*Audit](ctx, api, &ListAudit{Page: page, Kinds: kinds})
}
