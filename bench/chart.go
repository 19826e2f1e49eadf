package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	panelWidth = 440
	labelWidth = 100
	barWidth   = 250
	rowHeight  = 20
)

// chart has a panel of bars for each metric, in two columns.
func (r *report) chart() string {
	panelHeight := rowHeight * (len(r.contenders) + 2)
	width, height := 2*panelWidth, panelHeight*((len(comparedMetrics)+1)/2)+2*rowHeight
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, m := range comparedMetrics {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n%s</g>\n", 10+i%2*panelWidth, rowHeight+i/2*panelHeight, r.panel(m))
	}
	fmt.Fprintf(&svg, `<text x="10" y="%d" fill="#555">Bars are medians of %d rounds; lines span lowest to highest. %s.</text>`+"\n</svg>\n",
		height-10, r.rounds, html.EscapeString(hardware()))
	return svg.String()
}

func (r *report) panel(m metric) string {
	better, longest := "lower", 0.0
	if m.unit == perSecondUnit {
		better = "higher"
	}
	for _, c := range r.contenders {
		longest = slices.Max(append([]float64{longest}, r.results[cell{m, c.name}]...))
	}
	x := func(value float64) float64 { return labelWidth + barWidth*value/longest }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<text font-weight="bold">%s <tspan font-weight="normal" fill="#555">(%s is better)</tspan></text>`+"\n", m.title, better)
	for i, c := range r.contenders {
		values, y, colour := r.results[cell{m, c.name}], rowHeight*(i+1), "#b6bdc9"
		if c.name == oursName {
			colour = "#2563eb"
		}
		fmt.Fprintf(&svg, `<text y="%d">%s</text>`, y, c.name)
		if len(values) > 0 {
			fmt.Fprintf(&svg, `<path d="M%d %dH%.1f" stroke="%s" stroke-width="13"/>`, labelWidth, y-4, x(values.median()), colour)
			fmt.Fprintf(&svg, `<path d="M%.1f %dH%.1f" stroke="#111"/>`, x(slices.Min(values)), y-4, x(slices.Max(values)))
			fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s %s</text>`, x(slices.Max(values))+6, y, figure(values.median()), m.unit)
		}
		svg.WriteByte('\n')
	}
	return svg.String()
}
