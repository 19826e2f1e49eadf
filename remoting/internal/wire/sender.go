package wire

import (
	"fmt"
	"slices"
)

// Language is the programming language of a sender's library. A binary header has its number, and a JSON
// header its name.
type Language byte

// The languages that this package names itself.
const (
	Java  Language = 0 // Every reply and notice says Java, since old receivers reject a name they do not know.
	other Language = 7
	Go    Language = 9
)

// languages has the names in the order of their numbers.
var languages = []string{
	"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST",
	"NODE_JS",
}

func (l Language) String() string {
	if int(l) >= len(languages) {
		l = other
	}
	return languages[l]
}

func parseLanguage(name string) Language {
	i := slices.Index(languages, name)
	if i >= 0 {
		return Language(i)
	}
	return other
}

// ReleaseName returns the RocketMQ release that a header's Version stands for, or "".
// From 4.0.0 on, each release has two numbers, and the first stands for its SNAPSHOT build.
func ReleaseName(version int64) string {
	const first, last = 212, 611 // Of 4.0.0 and 5.9.9.
	switch {
	case version <= 0 || version > last:
		return ""
	case version < first:
		return "3.x"
	}
	digits := 400 + (version-first)/2
	name := fmt.Sprintf("%d.%d.%d", digits/100, digits/10%10, digits%10)
	if version%2 == first%2 {
		name += "-SNAPSHOT"
	}
	return name
}
