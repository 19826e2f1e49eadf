package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

// destination is where a report goes.
type destination struct{ out, pages string }

func (d *destination) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&d.out, "out", "bin/bench", "folder for the raw results, benchmarks.md and the charts")
	flags.StringVar(&d.pages, "pages", "", "Markdown `files`, separated by commas, whose marked parts are written anew")
}

func (d *destination) rawPath(name string) string { return filepath.Join(d.out, name+".txt") }

// prepare finds a wrong path before a run, and not after it.
func (d *destination) prepare() error {
	_, err := d.files(newResults(1))
	if err == nil {
		err = os.MkdirAll(d.out, 0o750)
	}
	return err
}

// files returns the content of each, by its path.
func (d *destination) files(r results) (map[string]string, error) {
	files := map[string]string{
		d.rawPath("benchmarks"):                r.raw(),
		filepath.Join(d.out, "benchmarks.md"):  r.markdown(),
		filepath.Join(d.out, "benchmarks.svg"): r.chart(serverPanels, append([]string{targetName}, serverNames...)),
		filepath.Join(d.out, "designs.svg"):    r.chart(designPanels, designNames),
	}
	for path := range strings.FieldsFuncSeq(d.pages, func(c rune) bool { return c == ',' }) {
		page, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if files[path], err = r.fillIn(string(page)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, nil
}

func (d *destination) write(r results) error {
	files, err := d.files(r)
	if err != nil {
		return errors.Join(err, r.save(d.rawPath("benchmarks")))
	}
	for path, content := range files {
		progress("writing %s", path)
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
	}
	return err
}

var markedPart = regexp.MustCompile(`(?s)(<!-- bench: (\w+) -->\r?\n).*?(<!-- end -->)`)

// fillIn writes a page's marked parts anew.
func (r results) fillIn(page string) (filled string, err error) {
	if !markedPart.MatchString(page) {
		return "", errors.New("it has no part between <!-- bench: NAME --> and <!-- end -->")
	}
	parts := map[string]func() string{"answer": r.answer, "java": r.againstJava}
	return markedPart.ReplaceAllStringFunc(page, func(old string) string {
		marks := markedPart.FindStringSubmatch(old)
		switch part := parts[marks[2]]; {
		case part == nil:
			err = fmt.Errorf("there is no part %q, only answer and java", marks[2])
		case len(r.samples) > 0 && strings.Contains(part(), " "+noFigure): // A range's dash follows a digit.
			err = fmt.Errorf("the part %q needs figures that were not measured", marks[2])
		default:
			return marks[1] + part() + marks[3]
		}
		return old
	}), err
}

func report(_ context.Context, args []string) error {
	d, flags := &destination{}, flag.NewFlagSet("report", flag.ExitOnError)
	if d.addFlags(flags); flags.Parse(args) != nil || flags.NArg() != 1 {
		return errors.New("use bench report [flags] FILE, with the raw results of compare or load")
	}
	text, err := configfile.Read(flags.Arg(0))
	if err != nil {
		return err
	}
	r, err := parseResults(string(text))
	if err == nil && len(r.samples) == 0 {
		err = errors.New("it has no results")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", flags.Arg(0), err)
	}
	if err := d.prepare(); err != nil {
		return err
	}
	return d.write(r)
}

func hardware() string {
	description := fmt.Sprintf("%d cores, %s/%s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		return string(model[1]) + ", " + description
	}
	return description
}
