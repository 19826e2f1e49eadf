package properties

import (
	"regexp"
	"strings"
)

var (
	trailingComment = regexp.MustCompile(`\s(#|!|;|//)`)
	oddSpace        = regexp.MustCompile(`[\x{a0}\x{2000}-\x{200d}\x{202f}\x{2060}\x{3000}\x{feff}]`)
	// A backslash before anything but these is dropped, or makes a control character.
	swallowedBackslash = regexp.MustCompile(`(^|[^\\])(\\\\)*\\[^\\u=:#! ]`)
)

// slipIn completes "the secret ...", or returns "". A secret may hold anything,
// so none of these is an error. written is the whole entry as it stands in the file.
func slipIn(value, written string, isRepeated bool) string {
	switch {
	case isRepeated:
		return "is given a second time, and only the last one counts"
	case strings.ContainsAny(written, "\r\n") || endsInEscape(written):
		return `runs on into the next line; write a backslash at its end as \\`
	case strings.IndexAny(value, "\"'“‘`") == 0:
		return "is in quotes, which are part of it"
	case trailingComment.MatchString(value):
		return "is followed by a comment, which is part of it; a comment needs a line of its own"
	case oddSpace.MatchString(value) || oddSpace.MatchString(written):
		return "has a no-break or invisible space, as pasting leaves behind"
	case swallowedBackslash.MatchString(written):
		return `has a backslash, which is read as an escape; write it as \\`
	}
	return ""
}
