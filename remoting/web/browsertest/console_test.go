// Package browsertest tests the console in Chromium. Run it with `make console`.
// It is a module of its own, so that hosts do not inherit its dependencies.
package browsertest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

const (
	patience = time.Minute
	hostName = "console.test"
)

type page struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) page {
	t.Helper()
	// The resolver rule keeps the browser itself from reaching beyond loopback.
	allocator, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+hostName+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 3*patience)
	t.Cleanup(cancel)
	p := page{t, ctx}
	p.do(chromedp.Navigate(url))
	return p
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
}

func (p page) await(id, text string) {
	p.t.Helper()
	_, err := chromedp.Run(p.ctx, chromedp.PollFunction[bool](`(id, text) => document.getElementById(id).textContent.includes(text)`,
		chromedp.WithPollingArgs(id, text), chromedp.WithPollingTimeout(patience)))
	require.NoError(p.t, err, "#%s never showed %q", id, text)
}

func (p page) count(selector string) int {
	p.t.Helper()
	n, err := chromedp.Run(p.ctx, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
	require.NoError(p.t, err)
	return n
}

func TestConsole(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	ns := namesrvtest.Start(t)
	handler := web.New(ns.NameServer, nil, web.Config{})
	t.Cleanup(handler.Close)
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	p := open(t, site.URL)
	p.await("clusters", "No broker has registered")
	p.await("topics", "No topics yet")
	p.await("namespaces", "Nothing is stored")

	broker := &messages.RegisterBroker{
		Cluster: "c", Group: markup, ID: 1, Addr: "127.0.0.1:1", ActingMaster: messages.ActingMasterOff, Topics: []messages.TopicConfig{{Name: markup}},
	}
	for i := range 99999 {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: fmt.Sprintf("topic-%05d", i)})
	}
	_, err := ns.RegisterBroker(t.Context(), broker)
	require.NoError(t, err)
	require.NoError(t, ns.PutKV(t.Context(), markup, markup, markup))
	for _, id := range []string{"clusters", "history", "topics", "route", "namespaces", "values"} {
		p.await(id, markup)
	}
	p.await("clusters", "no master")
	p.await("summary", "100,000 topics")
	require.Zero(t, p.count("main img"))
	require.Less(t, p.count("*"), 500)

	p.do(chromedp.Click(chromedp.CSS("#next")))
	p.await("range", "19–36")
	p.do(chromedp.SendKeys(chromedp.CSS("#search"), "C-9999"))
	p.await("range", "of 9")
	p.do(chromedp.Click(chromedp.CSS(`#topics button[title="topic-99995"]`)))
	p.await("route", "Route of topic-99995")

	require.NoError(t, ns.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: broker.Addr}))
	p.await("history", "left: unregistered")
	require.NoError(t, ns.Stop(t.Context()))
	p.await("status", "out of date")
}

func TestConsoleUnderAHostsPrefixAndName(t *testing.T) {
	ns := namesrvtest.Start(t)
	require.NoError(t, ns.PutKV(t.Context(), "n", "colour", "blue"))
	handler := web.New(ns.NameServer, nil, web.Config{HostNames: hostName})
	t.Cleanup(handler.Close)
	for path, mounted := range map[string]http.Handler{
		"/bare":   http.StripPrefix("/bare", handler),
		"/slash/": http.StripPrefix("/slash/", handler),
		"/ops/ns": http.StripPrefix("/ops", http.StripPrefix("/ns", handler)),
	} {
		t.Run(path, func(t *testing.T) {
			site := httptest.NewServer(mounted)
			t.Cleanup(site.Close)
			p := open(t, strings.Replace(site.URL, "127.0.0.1", hostName, 1)+path)
			p.await("values", "blue")
			p.await("status", "live")
			loaded, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](`document.images[0].naturalWidth > 0 && document.styleSheets[0].cssRules.length > 0`))
			require.NoError(t, err)
			require.True(t, loaded, "the icon and the style sheet")
		})
	}
}
