package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// noFigure stands for a figure that was not measured.
const noFigure = "–"

// threeDigits rounds to three significant digits, but keeps all those before the point.
func threeDigits(value float64) string {
	if math.IsNaN(value) {
		return noFigure
	}
	decimals := 0
	if value > 0 {
		magnitude := int(math.Floor(math.Log10(value * 1.0005))) // The factor is for 9.996, which rounds to 10.0.
		decimals = min(4, max(0, 2-magnitude))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// scaleFor returns what to divide a value by to bring it below 1,000, and the unit that it then has.
func (m Metric) scaleFor(value float64) (divisor float64, unit string) {
	units := []string{" " + m.unit}
	switch {
	case m.unit == "ops/s":
		units = []string{"/s", "k/s", "M/s"}
	case m.unit == "ms":
		units = []string{" ms", " s"}
	case m.unit == "ns" || strings.Contains(m.unit, "-ns"):
		units = []string{" ns", " µs", " ms", " s"}
	}
	divisor = 1
	for len(units) > 1 && value/divisor >= 999.5 {
		divisor, units = divisor*1000, units[1:]
	}
	return divisor, units[0]
}

// Format returns a value with a unit that suits its size, such as "1.25 µs".
func (m Metric) Format(value float64) string {
	if math.IsNaN(value) {
		return noFigure
	}
	divisor, unit := m.scaleFor(value)
	return threeDigits(value/divisor) + unit
}

func (r Results) formatMedian(m Metric, server string) string { return m.Format(r.median(m, server)) }

// formatRange returns the median, with the lowest and highest sample in brackets.
func (r Results) formatRange(m Metric, server string) string {
	s := r.Samples(m, server)
	if len(s) < 2 {
		return m.Format(s.Median())
	}
	divisor, _ := m.scaleFor(s.Median())
	lowest, highest := threeDigits(slices.Min(s)/divisor), threeDigits(slices.Max(s)/divisor)
	return fmt.Sprintf("%s (%s–%s)", m.Format(s.Median()), lowest, highest)
}

// markdownTable is empty if there are no rows.
func markdownTable(headings []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	rule := slices.Repeat([]string{"---"}, len(headings))
	var text strings.Builder
	for _, cells := range append([][]string{headings, rule}, rows...) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}

// section joins the parts of its body that are not empty. If all are, it is empty itself.
func section(heading, about string, body ...string) string {
	text := paragraphs(body...)
	if text == "" {
		return ""
	}
	return paragraphs(heading, about, text)
}

// paragraphs puts a blank line between those parts that are not empty, and ends the last line.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, strings.TrimSuffix(part, "\n")+"\n")
		}
	}
	return strings.Join(kept, "\n")
}
