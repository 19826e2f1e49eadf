package wire

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Replacement stands in for bytes that are not UTF-8, as it does in Java.
const Replacement = string(utf8.RuneError)

// plainBytes says which bytes stand for themselves in a JSON string.
var plainBytes = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// plainLength returns how many of text's first bytes are plain.
func plainLength(text string) (n int) {
	for n < len(text) && plainBytes[text[n]] {
		n++
	}
	return n
}

// PlainString returns the content of the string that text starts with, if it
// needs no decoding.
func PlainString(text string) (string, bool) {
	if text == "" || text[0] != '"' {
		return "", false
	}
	end := 1 + plainLength(text[1:])
	return text[1:end], end < len(text) && text[end] == '"'
}

// quoted reads the string that starts at s.pos.
func (s *Scanner) quoted() string {
	rest := s.data[s.pos+1:]
	n := plainLength(rest)
	if n < len(rest) && rest[n] == '"' {
		s.pos += n + 2
		return rest[:n]
	}
	return s.decodeQuoted(rest)
}

// decodeQuoted reads a string that has escapes or bytes beyond ASCII. rest starts after its opening quote.
func (s *Scanner) decodeQuoted(rest string) string {
	var unescaped []byte
	for {
		n := strings.IndexAny(rest, `"\`)
		if n < 0 {
			s.expected("a string that ends")
			return ""
		}
		plain := strings.ToValidUTF8(rest[:n], Replacement)
		if rest[n] == '"' {
			s.pos = len(s.data) - len(rest) + n + 1
			if unescaped == nil {
				return plain
			}
			return string(append(unescaped, plain...))
		}
		r, size := unescape(rest[n:])
		if size == 0 {
			s.expected("a string with valid escapes")
			return ""
		}
		unescaped, rest = utf8.AppendRune(append(unescaped, plain...), r), rest[n+size:]
	}
}

// unescape decodes the escape that text starts with. Its size is 0 if invalid.
func unescape(text string) (r rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	i := strings.IndexByte(`"\/'bfnrt`, text[1])
	if i >= 0 {
		return rune("\"\\/'\b\f\n\r\t"[i]), 2
	}
	const unitSize = len(`\u0000`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitSize || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:unitSize], 16, 16)
		return rune(n), err == nil
	}
	r, ok := unit(text)
	if !ok {
		return 0, 0
	}
	if low, ok := unit(text[unitSize:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 2 * unitSize
	}
	return r, unitSize
}

// AppendText appends text as a JSON string.
func AppendText(out []byte, text string) []byte {
	n := plainLength(text)
	out = append(append(out, '"'), text[:n]...)
	for _, r := range text[n:] {
		const hex = "0123456789abcdef"
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

// Comma separates what follows from the member or element before it, if any.
func Comma(out []byte) []byte {
	last := out[len(out)-1]
	if last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// AppendKey starts an object's next member.
func AppendKey(out []byte, key string) []byte { return append(AppendText(Comma(out), key), ':') }

// AppendInt appends a number.
func AppendInt[N int32 | int64](out []byte, n N) []byte { return strconv.AppendInt(out, int64(n), 10) }

// KeyStyle is how integer keys are written. Each style breaks some client that
// expects the other.
type KeyStyle bool

// The styles.
const (
	BareKeys   KeyStyle = false
	QuotedKeys KeyStyle = true
)

// AppendKey starts an object's next member.
func (style KeyStyle) AppendKey(out []byte, key int64) []byte {
	if style == BareKeys {
		return append(AppendInt(Comma(out), key), ':')
	}
	return append(AppendInt(append(Comma(out), '"'), key), '"', ':')
}
