package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// escapingWriter keeps what others send from acting on a terminal. It writes
// control characters as \u escapes, which is valid inside JSON strings too.
// Each write must hold whole characters.
type escapingWriter struct{ out io.Writer }

func (w escapingWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.out, escaped(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

func escaped(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// output is how a subcommand prints its result.
type output struct {
	cmd    *cobra.Command
	asJSON bool
}

func (o *output) addFlags(cmd *cobra.Command) {
	o.cmd = cmd
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
}

// table is rows of cells. A cell stays on its line and in its column.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) String() string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	flatten := strings.NewReplacer("\n", `\n`, "\t", `\t`)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = flatten.Replace(escaped(cell))
		}
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t")) // A Builder cannot fail.
	}
	_ = aligned.Flush()
	return text.String()
}

// show prints value as JSON if that was asked for, and else the tables.
func show[T any](o output, value T, tables ...table) error {
	if o.asJSON {
		encoder := json.NewEncoder(o.cmd.OutOrStdout())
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
	_, err := io.WriteString(o.cmd.OutOrStdout(), strings.Join(texts, "\n"))
	return err
}

// showNames prints one name on each line.
func showNames(o output, names []string) error {
	var lines table
	for _, name := range names {
		lines.add(name)
	}
	return show(o, append([]string{}, names...), lines)
}
