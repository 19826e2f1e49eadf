package report

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// The sizes in a chart are in pixels.
const (
	panelWidth = 440
	labelWidth = 140
	barWidth   = 220
	rowHeight  = 20
)

// panel is a part of a chart, with a bar for each server. Less must be better in its metric.
type panel struct {
	metric   Metric
	bars     []bar
	findings []panelFinding // They stand below the bars.
}

type bar struct{ server, label string }

type panelFinding struct {
	subject string
	difference
}

// designChart shows the three designs of the answer, under the words that the answer has for them.
func (r Results) designChart() string {
	bars := []bar{
		{servers.Twin, "read-write lock"},
		{servers.MutexAndViews, "mutex + snapshots"},
		{servers.Ours, "actor + snapshots"},
	}
	var panels []panel
	for _, figure := range designFigures {
		m := figure.Metric
		panels = append(panels, panel{m, bars, []panelFinding{
			{"Snapshots against the lock", r.difference(m, snapshotChoice.with, snapshotChoice.without)},
			{"The actor against the mutex", r.difference(m, actorChoice.with, actorChoice.without)},
		}})
	}
	return r.chart(panels)
}

// serverChart shows every server that was measured over TCP.
func (r Results) serverChart() string {
	metrics := []Metric{
		single.Cost().titled("Processor time of a lookup sent alone"),
		pipelined.Cost().titled("Processor time of a pipelined lookup"),
		unchanged.Cost().titled("Processor time of an unchanged registration"),
		paced.Read(99).titled("Lookup p99 during registrations"),
		StartTime,
		FleetMemory,
	}
	var bars []bar
	for _, server := range r.serversWith(metrics...) {
		if server == Target || slices.Contains(servers.All, server) {
			bars = append(bars, bar{server, server})
		}
	}
	var panels []panel
	for _, m := range metrics {
		panels = append(panels, panel{metric: m, bars: bars})
	}
	return r.chart(panels)
}

// chart returns an SVG image with the panels in two columns. They must be of one size.
func (r Results) chart(panels []panel) string {
	panelHeight := rowHeight * (len(panels[0].bars) + len(panels[0].findings) + 2)
	width, height := 2*panelWidth, panelHeight*((len(panels)+1)/2)+2*rowHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" `+
		`font-family="sans-serif" font-size="12">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, p := range panels {
		x, y := 10+i%2*panelWidth, rowHeight+i/2*panelHeight
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n%s%s</g>\n", x, y, r.drawBars(p), p.drawFindings())
	}
	legend := fmt.Sprintf("Shorter is better, and namesrv is blue. "+
		"A bar is the median of %s rounds, and its line runs from the lowest to the highest.", r.noteText(RoundsNote))
	machine := r.noteText(HardwareNote)
	if r.procs > 0 {
		machine += fmt.Sprint(", GOMAXPROCS ", r.procs)
	}
	const footer = `<text x="10" y="%d" fill="#555">%s</text>` + "\n"
	fmt.Fprintf(&svg, footer, height-26, html.EscapeString(legend))
	fmt.Fprintf(&svg, footer, height-10, html.EscapeString(machine))
	return svg.String() + "</svg>\n"
}

// drawBars draws the title, each server's median as a bar, and the range of its samples as a line on that.
func (r Results) drawBars(p panel) string {
	var longest float64
	for _, b := range p.bars {
		for _, value := range r.Samples(p.metric, b.server) {
			longest = max(longest, value)
		}
	}
	x := func(value float64) float64 { return labelWidth + max(1, barWidth*value/longest) }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<text font-weight="bold">%s</text>`+"\n", p.metric.Title)
	for i, b := range p.bars {
		samples, y, colour := r.Samples(p.metric, b.server), rowHeight*(i+1), "#b6bdc9"
		if b.server == servers.Ours {
			colour = "#2563eb"
		}
		fmt.Fprintf(&svg, `<text y="%d">%s</text>`, y, b.label)
		if len(samples) > 0 {
			left, middle, right := x(slices.Min(samples)), x(samples.Median()), x(samples.Highest())
			fmt.Fprintf(&svg, `<path d="M%d %dH%.1f" stroke="%s" stroke-width="13"/>`, labelWidth, y-4, middle, colour)
			fmt.Fprintf(&svg, `<path d="M%.1f %dH%.1f" stroke="#111"/>`, left, y-4, right)
			fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`, right+6, y, p.metric.Format(samples.Median()))
		}
		svg.WriteByte('\n')
	}
	return svg.String()
}

// drawFindings has a gain in green and a loss in red.
func (p panel) drawFindings() string {
	colours := map[finding]string{lower: "#15803d", higher: "#b91c1c"}
	var svg strings.Builder
	for i, f := range p.findings {
		y, colour := rowHeight*(len(p.bars)+1)+16*i+2, cmp.Or(colours[f.finding], "#555")
		fmt.Fprintf(&svg, `<text y="%d" fill="%s">%s: %s</text>`+"\n", y, colour, f.subject, f.difference)
	}
	return svg.String()
}
