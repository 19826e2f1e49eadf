package main

// These tests read the manual, which is README.md and the pages of docs/. They find its links and commands by
// themselves, so a new page needs no change here. pages_commands_test.go runs the commands of namesrv itself.

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../../"

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inlineCode  = regexp.MustCompile("`([^`\n]+)`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

	// A simple command ends at an operator or a comment, unless that is in quotes.
	simpleCommand = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^'"|;&<>#])+|#.*`)
	// A page's [OPTIONAL] parts and ellipses are left out of a command, as are $(substitutions) and the 2 of 2>.
	notPasted = regexp.MustCompile(` \[[^']*\]| ?…|\$\([^)]*\)| 2>`)
	// These can come before the name of a program.
	commandPrefix = regexp.MustCompile(`^\s*((\$|until|while|if|then|do|sudo( -u \S+)?|[A-Z_]+=('[^']*'|\S*)|` +
		`kubectl .* --|docker compose exec \S+) +)*`)
)

type manualPage struct {
	name string // It is the path from the top of the repository.
	text string
}

func manualPages(t *testing.T) (pages []manualPage) {
	paths, err := filepath.Glob(repository + "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range append(paths, repository+"README.md") {
		pages = append(pages, readManualPage(t, strings.TrimPrefix(path, repository)))
	}
	return pages
}

func readManualPage(t *testing.T, name string) manualPage {
	text, err := os.ReadFile(repository + name)
	require.NoError(t, err)
	return manualPage{name, string(text)}
}

func (p manualPage) prose() string { return fencedBlock.ReplaceAllString(p.text, "") }

// anchors names the headings as GitHub does.
func (p manualPage) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		title := strings.ToLower(linkTarget.ReplaceAllString(match[1], ""))
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor += "-" + strconv.Itoa(seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// shownCommand is a program's name and its arguments, as a page has them.
type shownCommand struct {
	page    string
	words   []string
	inBlock bool // A reader pastes a block. Prose may only name a command, and leave out its arguments.
}

func (c shownCommand) String() string { return c.page + ": " + strings.Join(c.words, " ") }

// commands returns whatever may be a command: the lines of shell blocks, those after a $ in other blocks, and
// all that is in backticks.
func (p manualPage) commands() (found []shownCommand) {
	for _, block := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		isShell := block[1] == "sh" || block[1] == "bash"
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
			if isShell || strings.HasPrefix(strings.TrimSpace(line), "$ ") {
				found = append(found, p.commandsOf(line, true)...)
			}
		}
	}
	for _, span := range inlineCode.FindAllStringSubmatch(p.prose(), -1) {
		found = append(found, p.commandsOf(span[1], false)...)
	}
	return found
}

func (p manualPage) commandsOf(line string, inBlock bool) (found []shownCommand) {
	line = notPasted.ReplaceAllStringFunc(line, func(part string) string {
		if part == " 2>" {
			return " >"
		}
		return ""
	})
	for _, text := range simpleCommand.FindAllString(line, -1) {
		words, err := shlex.Split(commandPrefix.ReplaceAllString(text, ""))
		if err == nil && len(words) > 0 {
			found = append(found, shownCommand{p.name, words, inBlock})
		}
	}
	return found
}

func commandsOfProgram(t *testing.T, program string) (found []shownCommand) {
	for _, page := range manualPages(t) {
		for _, c := range page.commands() {
			if c.words[0] == program {
				found = append(found, c)
			}
		}
	}
	require.NotEmpty(t, found)
	return found
}

func TestManualCommandsAreFoundWhereverTheyStand(t *testing.T) {
	page := manualPage{text: "1. Run `namesrv audit [SEARCH]`:\n" + strings.Join([]string{
		"   ```sh",
		"   until bin/namesrv health -n 'a;b' \\",
		"     --json 2> log; do sleep 1; done # namesrv is up; so it ends.",
		"   kubectl exec namesrv-0 -- namesrv backup - > file",
		"   ```",
		"```",
		"$ NAMESRV_ADDR='a; b' namesrv peers",
		"namesrv: this is output",
		"```",
	}, "\n")}
	var found []string
	for _, c := range page.commands() {
		found = append(found, strings.Join(c.words, " "))
	}
	require.Equal(t, []string{
		"bin/namesrv health -n a;b --json", "log", "sleep 1", "done", "namesrv backup -", "file", "namesrv peers",
		"namesrv audit",
	}, found)
}

func TestManualLinksResolve(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, link := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(page.prose(), ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := page.name
			if file != "" {
				target = filepath.Join(filepath.Dir(page.name), file)
			}
			if _, err := os.Stat(repository + target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.name, link[1])
			} else if hasAnchor && !slices.Contains(readManualPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page.name, link[1])
			}
		}
	}
}

func TestManualHasEachPageInTheReadme(t *testing.T) {
	readme := readManualPage(t, "README.md")
	for _, page := range manualPages(t) {
		isLinked := page == readme || strings.Contains(readme.text, "("+page.name+")")
		assert.True(t, isLinked, "README.md does not link to %s", page.name)
	}
}

func TestManualUsesOnlyWhatTheMakefileHas(t *testing.T) {
	makefile := readManualPage(t, "Makefile").text
	for _, c := range commandsOfProgram(t, "make") {
		for _, word := range c.words[1:] {
			wanted := "\n" + word + ":"
			if variable, _, isVariable := strings.Cut(word, "="); isVariable {
				wanted = "$(" + variable + ")"
			}
			if !strings.HasPrefix(word, "-") && !strings.Contains(makefile, wanted) {
				t.Errorf("%s: the Makefile has no %s", c, strings.TrimSpace(wanted))
			}
		}
	}
}

func TestManualNamesOnlyPackagesThatExist(t *testing.T) {
	for _, c := range commandsOfProgram(t, "go") {
		for _, word := range c.words[1:] {
			if strings.HasPrefix(word, "./") {
				assert.DirExists(t, repository+strings.TrimSuffix(word, "..."), "%s", c)
			}
		}
	}
}
