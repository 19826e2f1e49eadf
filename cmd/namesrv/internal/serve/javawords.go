package serve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/google/shlex"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

// RocketMQ's start script passes JAVA_OPT and JAVA_OPT_EXT on, and the JVM itself
// reads the other three. A later one wins.
var javaVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPT", "JAVA_OPT_EXT", "_JAVA_OPTIONS"}

// An argument file may name an options file, and that names none.
const maxFileDepth = 2

func wordsOfVariable(name string) (words []string, err error) {
	if strings.HasPrefix(name, "JAVA_OPT") {
		words = splitAsScript(os.Getenv(name))
	} else if words, err = shlex.Split(os.Getenv(name)); err != nil {
		return nil, err
	}
	return withFilesRead(words, maxFileDepth)
}

// splitAsScript splits as a shell splits a variable, in which quotes mean nothing.
// Quotes around a word are dropped all the same, so that they hide no option.
func splitAsScript(text string) []string {
	words := strings.Fields(text)
	for i, word := range words {
		if strings.IndexAny(word, `"'`) == 0 {
			words[i] = strings.Trim(word, word[:1])
		}
	}
	return words
}

// withFilesRead replaces each @FILE and -XX:VMOptionsFile=FILE with the words in it.
func withFilesRead(words []string, depth int) (all []string, err error) {
	for _, word := range words {
		path := cmp.Or(after(word, "@"), after(word, "-XX:VMOptionsFile="))
		if path == "" {
			all = append(all, word)
			continue
		}
		inside, err := wordsOfFile(path, depth-1)
		if err != nil {
			return nil, fmt.Errorf("cannot read the JVM's options in %s: %w", path, err)
		}
		all = append(all, inside...)
	}
	return all, nil
}

func wordsOfFile(path string, depth int) ([]string, error) {
	if depth < 0 {
		return nil, errors.New("too many files name each other")
	}
	content, err := configfile.Read(path)
	if err != nil {
		return nil, err
	}
	words, err := shlex.Split(strings.TrimPrefix(string(content), "\ufeff"))
	if err != nil {
		return nil, err
	}
	return withFilesRead(words, depth)
}

// after returns "" if word does not start with prefix.
func after(word, prefix string) string {
	if rest, found := strings.CutPrefix(word, prefix); found {
		return rest
	}
	return ""
}
