package remoting_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func TestClientsAndWhatTheyMiss(t *testing.T) {
	r := start(t, setup{
		settings: []string{"accessFile=" + writeFile(t, "access", rules+"anonymous=read"), "trustedProxies=127.0.0.1"},
	})
	app, broker, stale := r.connectFrom("198.51.100.9"), r.connect(), r.connect()
	for _, topic := range []string{"rare", "often", "often", "t"} {
		app.ask(&messages.GetRoute{Topic: topic}, func(f *wire.Frame) {
			f.Language, f.Version = wire.Java, 479
		}, signed("app", "app-secret"))
	}
	broker.ask(master("a"), signed("brokers", "brokers-secret"))
	requireRefusal(t, stale.ask(&messages.DeleteTopic{Topic: "t"}, signed("ops", "an-old-secret")),
		messages.ErrDenied, "no permission")
	r.await("the warning", func() bool { return r.logs.FilterMessage("refused a peer").Len() > 0 })
	require.Subset(t, r.logs.FilterMessage("refused a peer").All()[0].ContextMap(),
		map[string]any{"accessKey": "ops", "signature": "wrong secret"})

	var lines []string
	for _, c := range r.ns.Query(&messages.ListClients{}).(*messages.Clients).Clients {
		lines = append(lines, fmt.Sprintln(c.IsBroker, c.AccessKey, c.Signature, c.LastCode, c.Requests))
	}
	require.ElementsMatch(t, []string{
		"false app valid 105 4\n", "true brokers valid 103 1\n", "false ops wrong secret 216 1\n",
	}, lines)
	found := r.ns.Query(&messages.ListClients{Page: messages.Page{Search: "5.3.3"}}).(*messages.Clients).Clients
	require.Equal(t, []string{"198.51.100.9:1", "JAVA"}, []string{found[0].Addr, found[0].Language})

	missing := r.ns.Query(&messages.ListMissingTopics{Page: messages.Page{Limit: 1}}).(*messages.MissingTopics)
	require.Equal(t, 2, missing.Total, "t has appeared since")
	require.Equal(t, []messages.MissingTopic{
		{Topic: "often", Lookups: 2, LastAsked: missing.Topics[0].LastAsked, Askers: []string{"198.51.100.9"}},
	}, missing.Topics)
	require.NoError(t, app.Close())
	r.await("the client to leave", func() bool {
		return r.ns.Query(&messages.ListClients{}).(*messages.Clients).Total == 2
	})
}

func TestAChangeIsCreditedOnlyToAKeyThatSignedIt(t *testing.T) {
	r := start(t, setup{settings: []string{"accessFile=" + writeFile(t, "access", rules+"anonymous=admin")}})
	p := r.connect()
	p.ask(&messages.PutKV{Namespace: "n", Key: "signed"}, signed("ops", "ops-secret"))
	p.ask(&messages.PutKV{Namespace: "n", Key: "forged"}, signed("ops", "a-guess"))
	var entries []messages.AuditEntry
	r.await("both entries", func() bool {
		entries = r.ns.Query(&messages.ListAudit{}).(*messages.Audit).Entries
		return len(entries) == 2
	})
	require.Equal(t, []string{"", "ops"}, []string{entries[0].AccessKey, entries[1].AccessKey})
}
