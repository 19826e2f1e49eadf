// Package browsertest tests the console in Chromium. Run it with `make console`.
// It is a module of its own, so that hosts do not inherit its dependencies.
package browsertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	patience = time.Minute
	hostName = "console.test"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages")

type page struct {
	t   *testing.T
	ctx context.Context
	url string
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
	p := page{t, ctx, url}
	p.do(chromedp.EmulateViewport(1280, 720), chromedp.Navigate(url))
	return p
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
}

func evaluate[T any](p page, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	require.NoError(p.t, err)
	return value
}

func (p page) visit(hash string) { evaluate[string](p, "location.hash = %q", hash) }

func (p page) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p page) search(keys string) { p.do(chromedp.SendKeys(chromedp.CSS("#search"), keys)) }

func (p page) text(id string) string {
	return evaluate[string](p, "document.getElementById(%q)?.textContent ?? ''", id)
}

func (p page) await(id string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		const hasText = `(id, text) => document.getElementById(id)?.textContent.includes(text)`
		_, err := chromedp.Run(p.ctx, chromedp.PollFunction[bool](hasText,
			chromedp.WithPollingArgs(id, text), chromedp.WithPollingTimeout(patience)))
		if err != nil {
			p.t.Fatalf("#%s never showed %q: %v\n%s", id, text, err, p.text("console"))
		}
	}
}

func (p page) count(selector string) int {
	return evaluate[int](p, "document.querySelectorAll(%q).length", selector)
}

func (p page) requireOnScreen(selector string) {
	p.t.Helper()
	const isOnScreen = "(r => r.height > 0 && r.top >= 0 && r.bottom <= innerHeight + 1)" +
		"(document.querySelector(%q).getBoundingClientRect())"
	require.True(p.t, evaluate[bool](p, isOnScreen, selector), selector)
}

// brokenWords returns the words that are split over two lines, although they would fit on one. A break after a
// hyphen does not count.
func (p page) brokenWords() []string {
	return evaluate[[]string](p, `(() => {
		const broken = [], range = new Range(), texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
		while (texts.nextNode()) {
			for (const word of texts.currentNode.data.matchAll(/[^\s-]+/g)) {
				range.setStart(texts.currentNode, word.index);
				range.setEnd(texts.currentNode, word.index + word[0].length);
				if (word[0].length < 28 && range.getClientRects().length > 1) broken.push(word[0]);
			}
		}
		return broken;
	})()`)
}

// cutOff returns the start of each element whose content is wider than it, and so is hidden or must be scrolled to.
func (p page) cutOff() []string {
	return evaluate[[]string](p, `[...document.querySelectorAll("html, header *, main *")]
		.filter(e => e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0 && !e.matches("input, select"))
		.map(e => e.tagName + " " + e.textContent.slice(0, 60))`)
}

func (p page) awaitCount(selector string, want int) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return p.count(selector) == want }, patience, patience/1000, selector)
}

func (p page) choose(label, value string) {
	evaluate[bool](p, `(e => (e.value = %q, e.dispatchEvent(new Event("change"))))(document.querySelector(%q))`,
		value, fmt.Sprintf("select[aria-label=%q]", label))
}

func (p page) photograph(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
