package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const noFigure = "–"

// digits keeps three significant ones.
func digits(value float64) string {
	if math.IsNaN(value) {
		return noFigure
	}
	decimals := 0
	if value > 0 {
		decimals = min(4, max(0, 2-int(math.Floor(math.Log10(value*1.0005)))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// scaleFor returns what to divide a value by, and the unit that it then has.
func (m metric) scaleFor(value float64) (divisor float64, unit string) {
	steps, divisor := []string{" " + m.unit}, 1.0
	switch {
	case m.unit == "ops/s":
		steps = []string{"/s", "k/s", "M/s"}
	case m.unit == "ms":
		steps = []string{" ms", " s"}
	case m.unit == "ns" || strings.Contains(m.unit, "-ns"):
		steps = []string{" ns", " µs", " ms", " s"}
	}
	for ; len(steps) > 1 && value/divisor >= 999.5; steps = steps[1:] {
		divisor *= 1000
	}
	return divisor, steps[0]
}

func (m metric) format(value float64) string {
	if math.IsNaN(value) {
		return noFigure
	}
	divisor, unit := m.scaleFor(value)
	return digits(value/divisor) + unit
}

// formatSpread adds the lowest and highest to the median.
func (m metric) formatSpread(s samples) string {
	if len(s) < 2 {
		return m.format(s.median())
	}
	divisor, _ := m.scaleFor(s.median())
	return fmt.Sprintf("%s (%s–%s)", m.format(s.median()), digits(slices.Min(s)/divisor), digits(slices.Max(s)/divisor))
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func tableHead(headings ...string) string {
	return tableRow(headings...) + tableRow(slices.Repeat([]string{"---"}, len(headings))...)
}
