package manual_test

import (
	"go/scanner"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeSpan = regexp.MustCompile("`[^`\n]+`")
	// In the result of tokens, this is Name or qualifier.Name, but not an ALL_CAPS variable.
	goName = regexp.MustCompile(` ([a-z]\w* \. )?[A-Z][A-Za-z0-9]*\b`)
)

// Hosts are promised that the names in the manual keep working, so the compiler must see each one.
func TestEachGoNameOfTheManualIsInATest(t *testing.T) {
	code := testedCode(t)
	prose := codeBlock.ReplaceAllString(read(t, manual), "")
	var names []string
	for _, span := range codeSpan.FindAllString(prose, -1) {
		names = append(names, goName.FindAllString(tokens(strings.Trim(span, "`")), -1)...)
	}
	require.NotEmpty(t, names)
	for _, name := range names {
		isTested := strings.Contains(code, name+" ")
		assert.True(t, isTested, "no program, example or manual_*_test.go uses %s", strings.ReplaceAll(name, " ", ""))
	}
}

// testedCode returns the tokens of the manual's programs, of the examples and of the manual's tests.
func testedCode(t *testing.T) string {
	var sources []string
	for _, p := range programs(t) {
		sources = append(sources, p.source)
	}
	for _, pattern := range []string{"*/example*_test.go", "*/*/example*_test.go", "*/*/manual_*_test.go"} {
		paths, err := filepath.Glob(root + pattern)
		require.NoError(t, err)
		for _, path := range paths {
			sources = append(sources, read(t, path))
		}
	}
	return tokens(strings.Join(sources, "\n"))
}

// tokens puts a space before each token of the source, so that layout does not count. It drops
// comments and joins a string's words, so that neither can pass for a name.
func tokens(source string) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	var result strings.Builder
	for {
		_, kind, text := s.Scan()
		if kind == token.EOF {
			return result.String()
		}
		if text == "" {
			text = kind.String()
		}
		result.WriteString(" " + strings.Join(strings.Fields(text), "_"))
	}
}
