// Package properties reads and edits Java's properties files. It is for this module's own packages,
// and may change in any release; a host sets SettingsFile in
// [github.com/actor-namesrv/namesrv/remoting/embed.Config].
//
// It follows java.util.Properties, except that text may be UTF-8, or UTF-16 with a
// byte order mark, and that unescaped white space at the end of a value is dropped.
package properties

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
	"github.com/actor-namesrv/namesrv/persistence/internal/textfile"
)

// Entry is one key and its value.
type Entry struct {
	Key   string
	Value string
	Line  int // The line on which it starts, from 1.
	// Replaces is the entry of the same key before this one in the file, if there is any.
	Replaces *Entry
	// HasEquals says that "=" follows the key, and not a colon or only white space.
	HasEquals bool
	// InXMLComment says that it stands between "<!--" and "-->", which this syntax does not take for a comment.
	InXMLComment bool
}

// ReadWithSecrets parses a file. Of a repeated key it keeps the last. Its errors name the file.
//
// It warns of each secret that ends in a backslash. That makes the next line part of the
// secret, so that line has no effect, and nothing would ever show it. A warning names the
// file and the line, and never the value.
func ReadWithSecrets(path string, isSecret func(key string) bool) (entries []Entry, warnings []string, err error) {
	entries, warnings, err = ReadAll(path, isSecret)
	return LastOfEach(entries), warnings, err
}

// ReadAll is [ReadWithSecrets], except that it keeps every entry of a repeated key.
func ReadAll(path string, isSecret func(key string) bool) (entries []Entry, warnings []string, err error) {
	spans, err := readSpans(path)
	for _, s := range spans {
		if s.isContinued && isSecret(s.Key) {
			warnings = append(warnings, fmt.Sprintf(
				`%s:%d: the secret runs on into the next line; write a backslash at its end as \\`, path, s.Line))
		}
	}
	return entriesOf(spans), warnings, err
}

// ReadOnce parses a file of lists. A repeated key is an error there, since its writer
// would expect both lines to count.
func ReadOnce(path string) ([]Entry, error) {
	spans, err := readSpans(path)
	first := map[string]Entry{}
	for _, s := range spans {
		if earlier, isRepeated := first[s.Key]; isRepeated && earlier.Value != s.Value {
			return nil, fmt.Errorf("%s:%d: %.80q is on line %d too; give it once, with commas between its values",
				path, s.Line, s.Key, earlier.Line)
		}
		first[s.Key] = s.Entry
	}
	return LastOfEach(entriesOf(spans)), err
}

func readSpans(path string) ([]span, error) {
	data, err := configfile.Read(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	_, spans, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return spans, nil
}

// Parse returns the entries in order. Of a repeated key it keeps the last.
func Parse(data []byte) ([]Entry, error) {
	_, spans, err := decode(data)
	return LastOfEach(entriesOf(spans)), err
}

func decode(data []byte) (text string, spans []span, err error) {
	text, err = textfile.Decode(data)
	if err != nil {
		return "", nil, err
	}
	spans, err = scan(text)
	markXMLComments(text, spans)
	return text, spans, err
}

func entriesOf(spans []span) (entries []Entry) {
	for _, s := range spans {
		entries = append(entries, s.Entry)
	}
	return entries
}

// LastOfEach keeps the last entry of each key, and links it to those that it replaces.
func LastOfEach(all []Entry) (entries []Entry) {
	last := map[string]*Entry{}
	for _, entry := range all {
		entry.Replaces = last[entry.Key]
		last[entry.Key] = &entry
	}
	for _, entry := range all {
		if last[entry.Key].Line == entry.Line {
			entries = append(entries, *last[entry.Key])
		}
	}
	return entries
}

// span is an entry and where it stands, without its final line break.
type span struct {
	Entry
	start, end  int
	isContinued bool // Its first line ends in a backslash.
	isDangling  bool // It ends the text with a backslash, and would swallow a further line.
}

// isBlank includes what pasting from a web page or joining files leaves behind.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

func scan(text string) ([]span, error) {
	var spans []span
	for pos, line := 0, 1; pos < len(text); {
		entry := span{Entry: Entry{Line: line}, start: pos}
		var logical strings.Builder
		for more := true; more; {
			var next int
			entry.end, next = lineEnd(text, pos)
			part := strings.TrimLeftFunc(text[pos:entry.end], isBlank)
			pos, line = next, line+1
			if logical.Len() == 0 && strings.IndexAny(part, "#!") == 0 {
				break
			}
			more = endsInEscape(part)
			if more {
				entry.isContinued = true
				part = part[:len(part)-1]
			}
			logical.WriteString(part)
			if more && pos == len(text) {
				entry.isDangling = true
				break
			}
		}
		if logical.Len() == 0 {
			continue
		}
		if err := entry.parse(logical.String()); err != nil {
			return nil, fmt.Errorf("line %d: %w", entry.Line, err)
		}
		spans = append(spans, entry)
	}
	return spans, nil
}

func lineEnd(text string, pos int) (end, next int) {
	n := strings.IndexAny(text[pos:], "\r\n")
	switch {
	case n < 0:
		return len(text), len(text)
	case strings.HasPrefix(text[pos+n:], "\r\n"):
		return pos + n, pos + n + 2
	}
	return pos + n, pos + n + 1
}

func endsInEscape(s string) bool { return (len(s)-len(strings.TrimRight(s, `\`)))%2 == 1 }

func (e *Entry) parse(line string) (err error) {
	keyEnd, escaped := len(line), false
	for i, r := range line {
		if !escaped && (r == '=' || r == ':' || isBlank(r)) {
			keyEnd = i
			break
		}
		escaped = !escaped && r == '\\'
	}
	value := strings.TrimLeftFunc(line[keyEnd:], isBlank)
	e.HasEquals = strings.HasPrefix(value, "=")
	if strings.IndexAny(value, "=:") == 0 {
		value = strings.TrimLeftFunc(value[1:], isBlank)
	}
	end := len(strings.TrimRightFunc(value, isBlank))
	if endsInEscape(value[:end]) {
		_, size := utf8.DecodeRuneInString(value[end:])
		end += size
	}
	if e.Key, err = unescape(line[:keyEnd]); err != nil {
		return err
	}
	if e.Value, err = unescape(value[:end]); err != nil {
		return fmt.Errorf("%q: %w", e.Key, err)
	}
	return nil
}

func unescape(s string) (string, error) {
	var out strings.Builder
	for {
		plain, rest, _ := strings.Cut(s, `\`)
		out.WriteString(plain)
		if rest == "" {
			return out.String(), nil
		}
		s = rest[1:]
		if i := strings.IndexByte("tnrf", rest[0]); i >= 0 {
			out.WriteByte("\t\n\r\f"[i])
			continue
		}
		if rest[0] != 'u' {
			out.WriteByte(rest[0])
			continue
		}
		r, ok := hexUnit(s)
		if !ok {
			return "", errors.New(`\u must be followed by four hex digits; write a backslash as \\`)
		}
		s = s[4:]
		if low, ok := hexUnit(strings.TrimPrefix(s, `\u`)); ok && strings.HasPrefix(s, `\u`) {
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, s = pair, s[6:]
			}
		}
		out.WriteRune(r)
	}
}

func hexUnit(s string) (rune, bool) {
	if len(s) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:4], 16, 16)
	return rune(n), err == nil
}
