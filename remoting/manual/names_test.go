// Package manual_test uses the Go API as docs/embedding.md tells a host to. A change that
// needs an edit of these tests would break a host's program in the same way.
package manual_test

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../../"

var (
	goBlock  = regexp.MustCompile("(?s)```go\n(.*?)```")
	codeSpan = regexp.MustCompile("`[^`\n]+`")
	address  = regexp.MustCompile(`:\d+"$`)
	// In the result of tokens, this is Name or qualifier.Name, but not an ALL_CAPS variable.
	goName = regexp.MustCompile(` ([a-z]\w* \. )?[A-Z][A-Za-z0-9]*\b`)
)

func TestEachGoBlockOfTheManualIsInATest(t *testing.T) {
	code := testedCode(t)
	blocks := goBlock.FindAllStringSubmatch(read(t, root+"README.md")+read(t, root+"docs/embedding.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		isTested := regexp.MustCompile(tokens(block[1], asPattern)).MatchString(code)
		assert.True(t, isTested, "no example or manual_*_test.go has this code:\n%s", block[1])
	}
}

func TestEachGoNameOfTheManualIsInATest(t *testing.T) {
	code := testedCode(t)
	prose := goBlock.ReplaceAllString(read(t, root+"docs/embedding.md"), "")
	var names []string
	for _, span := range codeSpan.FindAllString(prose, -1) {
		names = append(names, goName.FindAllString(tokens(strings.Trim(span, "`"), asCode), -1)...)
	}
	require.NotEmpty(t, names)
	for _, name := range names {
		isTested := strings.Contains(code, name+" ")
		assert.True(t, isTested, "no example or manual_*_test.go uses %s", strings.ReplaceAll(name, " ", ""))
	}
}

// testedCode returns the tokens of the examples and of the manual's tests. It includes
// the manual's whole program, which a test in package actors runs in a module of its own.
func testedCode(t *testing.T) string {
	program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```")
	sources := []string{program.FindStringSubmatch(read(t, root+"docs/embedding.md"))[1]}
	for _, pattern := range []string{"*/example*_test.go", "*/*/example*_test.go", "*/*/manual_*_test.go"} {
		paths, err := filepath.Glob(root + pattern)
		require.NoError(t, err)
		for _, path := range paths {
			sources = append(sources, read(t, path))
		}
	}
	return tokens(strings.Join(sources, "\n"), asCode)
}

// tokens puts a space before each token of the source, so that layout does not count.
func tokens(source string, format func(kind token.Token, text string) string) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, scanner.ScanComments)
	var result strings.Builder
	for {
		_, kind, text := s.Scan()
		switch {
		case kind == token.EOF:
			return result.String()
		case kind == token.SEMICOLON:
			continue
		case text == "":
			text = kind.String()
		}
		result.WriteString(format(kind, text))
	}
}

// asCode drops comments and joins a string's words, so that neither can pass for a name.
func asCode(kind token.Token, text string) string {
	if kind == token.COMMENT {
		return ""
	}
	return " " + strings.Join(strings.Fields(text), "_")
}

// asPattern lets a comment stand for any code, and an address for any expression, since
// tests use free ports.
func asPattern(kind token.Token, text string) string {
	switch {
	case kind == token.COMMENT:
		return ".*"
	case kind == token.STRING && address.MatchString(text):
		return " .{1,80}"
	}
	return regexp.QuoteMeta(asCode(kind, text))
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
