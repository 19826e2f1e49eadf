package report

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

const rawFile = "benchmarks.txt"

// Command is `bench report`.
func Command(_ context.Context, args []string) error {
	var d Destination
	flags := flag.NewFlagSet("report", flag.ExitOnError)
	d.AddFlags(flags)
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 {
		return errors.New("use bench report [flags] FILE, with the raw results of compare or load")
	}
	path := flags.Arg(0)
	text, err := configfile.Read(path) // It refuses a file of more than 16 MiB.
	if err != nil {
		return err
	}
	r, err := parseRaw(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if r.IsEmpty() {
		return fmt.Errorf("%s: it has no results", path)
	}
	if err := d.Prepare(); err != nil {
		return err
	}
	return d.Write(r)
}

// Destination is where a report goes.
type Destination struct{ folder, pages string }

// AddFlags adds -out and -pages.
func (d *Destination) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&d.folder, "out", "bin/bench", "folder for the raw results, benchmarks.md and the charts")
	flags.StringVar(&d.pages, "pages", "", "Markdown `files`, separated by commas, whose marked parts are written anew")
}

// Prepare checks the pages and makes the folder. Call it before a run, so that a wrong path costs no results.
func (d *Destination) Prepare() error {
	if _, err := d.files(NewResults(1)); err != nil {
		return err
	}
	return os.MkdirAll(d.folder, 0o750)
}

// Write writes the report and the pages. If a page cannot be filled in, it writes only the raw results.
func (d *Destination) Write(r Results) error {
	files, err := d.files(r)
	if err != nil {
		return errors.Join(err, d.WriteRaw(rawFile, r))
	}
	for path, content := range files {
		err = errors.Join(err, writeFile(path, content))
	}
	return err
}

// WriteRaw writes only the raw results, to a file of that name in the folder.
func (d *Destination) WriteRaw(name string, r Results) error {
	return writeFile(filepath.Join(d.folder, name), r.Raw())
}

func writeFile(path, content string) error {
	log.Printf("writing %s", path)
	return os.WriteFile(path, []byte(content), 0o600)
}

// files returns the content of each file by its path.
func (d *Destination) files(r Results) (map[string]string, error) {
	files := map[string]string{
		filepath.Join(d.folder, rawFile):          r.Raw(),
		filepath.Join(d.folder, "benchmarks.md"):  r.Markdown(),
		filepath.Join(d.folder, "benchmarks.svg"): r.serverChart(),
		filepath.Join(d.folder, "designs.svg"):    r.designChart(),
	}
	for path := range strings.FieldsFuncSeq(d.pages, func(c rune) bool { return c == ',' }) {
		page, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[path], err = r.fillIn(string(page))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, nil
}

// markedPart's groups are the opening line, the part's name in that, and the closing mark.
var markedPart = regexp.MustCompile(`(?s)(<!-- bench: (\w+) -->\r?\n).*?(<!-- end -->)`)

// fillIn replaces the marked parts of a page. It fails if a part would lack a figure, unless
// the results are empty: Prepare uses those to check the marks alone.
func (r Results) fillIn(page string) (filled string, err error) {
	if !markedPart.MatchString(page) {
		return "", errors.New("it has no part between <!-- bench: NAME --> and <!-- end -->")
	}
	parts := map[string]string{
		"java":    r.againstJava(),
		"answer":  r.answer("docs/designs.svg"),
		"designs": paragraphs(r.answer("designs.svg"), r.designTable()),
	}
	filled = markedPart.ReplaceAllStringFunc(page, func(old string) string {
		groups := markedPart.FindStringSubmatch(old)
		opening, name, closing := groups[1], groups[2], groups[3]
		part, isKnown := parts[name]
		lacksFigure := part == "" || strings.Contains(part, noFigure)
		switch {
		case !isKnown:
			err = fmt.Errorf("there is no part %q, only java, answer and designs", name)
		case lacksFigure && !r.IsEmpty():
			err = fmt.Errorf("the part %q needs figures that were not measured", name)
		}
		return opening + part + closing
	})
	return filled, err
}
