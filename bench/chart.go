package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	panelWidth = 440
	labelWidth = 120
	barWidth   = 230
	rowHeight  = 20
)

// panel is a metric of which less is better.
type panel struct {
	caption string
	metric
}

var (
	designPanels = []panel{
		{"Read p99, in one process with 10% writes", usualMix.read(99)},
		{"Read p99, over TCP during registrations", paced.read(99)},
		{"Processor time, in one process with 10% writes", usualMix.cost()},
		{"Processor time of a pipelined lookup", pipelined.cost()},
		{"A lone caller's write, in one process", aloneMix.write(50)},
		{"Processor time of a changed registration", changed.cost()},
	}
	serverPanels = []panel{
		{"Processor time of a pipelined lookup", pipelined.cost()},
		{"Processor time of a lookup sent alone", single.cost()},
		{"Processor time of an unchanged registration", unchanged.cost()},
		{"Lookup p99 during registrations", paced.read(99)},
		{startTime.title, startTime},
		{fleetMemory.title, fleetMemory},
	}
)

// chart has the panels in two columns, each with a bar for each server.
func (r results) chart(panels []panel, servers []string) string {
	servers = slices.DeleteFunc(slices.Clone(servers), func(server string) bool {
		return !slices.ContainsFunc(panels, func(p panel) bool { return len(r.all(p.metric, server)) > 0 })
	})
	panelHeight := rowHeight * (len(servers) + 2)
	width, height := 2*panelWidth, panelHeight*((len(panels)+1)/2)+2*rowHeight
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n%s</g>\n", 10+i%2*panelWidth, rowHeight+i/2*panelHeight, r.panel(p, servers))
	}
	footer := fmt.Sprintf("Shorter is better. Medians of %s rounds, with lowest to highest. %s.", r.noted(roundsNote), r.noted(hardwareNote))
	if r.procs > 0 {
		footer += fmt.Sprintf(" GOMAXPROCS %d.", r.procs)
	}
	fmt.Fprintf(&svg, `<text x="10" y="%d" fill="#555">%s</text>`+"\n</svg>\n", height-10, html.EscapeString(footer))
	return svg.String()
}

func (r results) panel(p panel, servers []string) string {
	var longest float64
	for _, server := range servers {
		longest = slices.Max(append([]float64{longest}, r.all(p.metric, server)...))
	}
	x := func(value float64) float64 { return labelWidth + max(1, barWidth*value/longest) }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<text font-weight="bold">%s</text>`+"\n", p.caption)
	for i, server := range servers {
		values, y, colour := r.all(p.metric, server), rowHeight*(i+1), "#b6bdc9"
		if server == oursName {
			colour = "#2563eb"
		}
		fmt.Fprintf(&svg, `<text y="%d">%s</text>`, y, server)
		if len(values) > 0 {
			fmt.Fprintf(&svg, `<path d="M%d %dH%.1f" stroke="%s" stroke-width="13"/>`, labelWidth, y-4, x(values.median()), colour)
			fmt.Fprintf(&svg, `<path d="M%.1f %dH%.1f" stroke="#111"/>`, x(slices.Min(values)), y-4, x(slices.Max(values)))
			fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`, x(slices.Max(values))+6, y, p.format(values.median()))
		}
		svg.WriteByte('\n')
	}
	return svg.String()
}
