package report

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// The sizes in a chart are in pixels.
const (
	panelWidth = 440
	labelWidth = 120
	barWidth   = 230
	rowHeight  = 20
)

// A chart has a panel for each of its metrics. Less must be better in all of them.
var (
	designPanels = []Metric{
		usualMix.Read(99).titled("Read p99, in one process with 10% writes"),
		paced.Read(99).titled("Read p99, over TCP during registrations"),
		usualMix.Cost().titled("Processor time, in one process with 10% writes"),
		pipelined.Cost().titled("Processor time of a pipelined lookup"),
		loneCaller.Write(50).titled("A lone caller's write, in one process"),
		changed.Cost().titled("Processor time of a changed registration"),
	}
	serverPanels = []Metric{
		pipelined.Cost().titled("Processor time of a pipelined lookup"),
		single.Cost().titled("Processor time of a lookup sent alone"),
		unchanged.Cost().titled("Processor time of an unchanged registration"),
		paced.Read(99).titled("Lookup p99 during registrations"),
		StartTime,
		FleetMemory,
	}
)

// chart returns an SVG image with the panels in two columns. Each has a bar for those of the
// named servers that were measured.
func (r Results) chart(panels []Metric, names []string) string {
	measured := r.serversWith(panels...)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(measured, name) })
	panelHeight := rowHeight * (len(names) + 2)
	width, height := 2*panelWidth, panelHeight*((len(panels)+1)/2)+2*rowHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" `+
		`font-family="sans-serif" font-size="12">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, m := range panels {
		x, y := 10+i%2*panelWidth, rowHeight+i/2*panelHeight
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n%s</g>\n", x, y, r.panel(m, names))
	}
	footer := fmt.Sprintf("Shorter is better. Medians of %s rounds, with lowest to highest. %s.",
		r.noteText(RoundsNote), r.noteText(HardwareNote))
	if r.procs > 0 {
		footer += fmt.Sprintf(" GOMAXPROCS %d.", r.procs)
	}
	fmt.Fprintf(&svg, `<text x="10" y="%d" fill="#555">%s</text>`+"\n</svg>\n", height-10, html.EscapeString(footer))
	return svg.String()
}

// panel draws each server's median as a bar, and the range of its samples as a line on that.
func (r Results) panel(m Metric, names []string) string {
	var longest float64
	for _, name := range names {
		for _, value := range r.Samples(m, name) {
			longest = max(longest, value)
		}
	}
	x := func(value float64) float64 { return labelWidth + max(1, barWidth*value/longest) }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<text font-weight="bold">%s</text>`+"\n", m.Title)
	for i, name := range names {
		samples, y, colour := r.Samples(m, name), rowHeight*(i+1), "#b6bdc9"
		if name == servers.Ours {
			colour = "#2563eb"
		}
		fmt.Fprintf(&svg, `<text y="%d">%s</text>`, y, name)
		if len(samples) > 0 {
			left, middle, right := x(slices.Min(samples)), x(samples.Median()), x(samples.Highest())
			fmt.Fprintf(&svg, `<path d="M%d %dH%.1f" stroke="%s" stroke-width="13"/>`, labelWidth, y-4, middle, colour)
			fmt.Fprintf(&svg, `<path d="M%.1f %dH%.1f" stroke="#111"/>`, left, y-4, right)
			fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`, right+6, y, m.Format(samples.Median()))
		}
		svg.WriteByte('\n')
	}
	return svg.String()
}
