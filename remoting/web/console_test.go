//go:build console

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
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
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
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
	r := start(t)
	p := open(t, r.http.URL)
	p.await("clusters", "No broker has registered")
	p.await("topics", "No topics yet")
	p.await("namespaces", "Nothing is stored")

	topics := []string{markup}
	for i := range 99999 {
		topics = append(topics, fmt.Sprintf("topic-%05d", i))
	}
	r.register(markup, 1, topics...)
	require.NoError(t, r.PutKV(t.Context(), markup, markup, markup))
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

	require.NoError(t, r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: markup + ":1"}))
	p.await("history", "left: unregistered")
	require.NoError(t, r.Stop(t.Context()))
	p.await("status", "out of date")
}

func TestPromtoolAcceptsTheMetricsAndAlerts(t *testing.T) {
	const alerts = "../../docs/alerts.yml"
	metrics := start(t).get("/metrics", 200)
	for _, args := range [][]string{{"check", "metrics"}, {"check", "rules", alerts}} {
		promtool := exec.Command("promtool", args...)
		promtool.Stdin = strings.NewReader(metrics)
		output, err := promtool.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	rules, err := os.ReadFile(alerts)
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`namesrv_\w+`).FindAllString(string(rules), -1) {
		if name != "namesrv_log_lines_dropped_total" { // The command adds it, and tests it.
			require.Contains(t, metrics, "\n"+name)
		}
	}
}
