package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// EscapingWriter keeps what others send from acting on a terminal. It writes
// control characters as \u escapes, which is valid inside JSON strings too.
// Each write must hold whole characters.
type EscapingWriter struct{ To io.Writer }

func (w EscapingWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.To, Escaped(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Escaped returns text as an [EscapingWriter] writes it.
func Escaped(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		isControl := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl && r != '\n' && r != '\t' {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

var flatten = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// OneLine is [Escaped] for a text that must not start a line of its own.
func OneLine(text string) string { return flatten.Replace(Escaped(text)) }

// Visible quotes a text that would look like another: one with a space at either end, or with a character
// that takes no room or passes for a space.
func Visible(text string) string {
	isHidden := func(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf) }
	if strings.Trim(text, " ") != text || strings.ContainsFunc(Escaped(text), isHidden) {
		return strconv.Quote(text)
	}
	return text
}

// Output is how a subcommand prints its result.
type Output struct {
	Cmd    *cobra.Command
	AsJSON bool
}

// AddFlags gives cmd the flag --json, and has o print to its output.
func (o *Output) AddFlags(cmd *cobra.Command) {
	o.Cmd = cmd
	cmd.Flags().BoolVar(&o.AsJSON, "json", false, "print JSON")
}

// Table is rows of cells. A cell stays on its line and in its column.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

func (t Table) String() string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = OneLine(Visible(cell))
		}
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t")) // A Builder cannot fail.
	}
	_ = aligned.Flush()
	return text.String()
}

// Show prints value as JSON if that was asked for, and else the tables.
func Show[T any](o Output, value T, tables ...Table) error {
	if o.AsJSON {
		encoder := json.NewEncoder(o.Cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	var texts []string
	for _, t := range tables {
		if len(t) > 0 {
			texts = append(texts, t.String())
		}
	}
	_, err := io.WriteString(o.Cmd.OutOrStdout(), strings.Join(texts, "\n"))
	return err
}

// ShowNames prints one name on each line.
func ShowNames(o Output, names []string) error {
	var lines Table
	for _, name := range names {
		lines.Add(name)
	}
	return Show(o, append([]string{}, names...), lines)
}
