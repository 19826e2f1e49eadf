package messages

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// PathKind is the Kind of a setting that names a file or a folder. Such a value may start with "~/".
const PathKind = "path"

// Setting is one field of a [Settings], in text form.
type Setting struct {
	Key     string
	Default string
	Kind    string // "bool", "int", "size", "text", [PathKind], or the choices, as in "a|b".
	Help    string
	Live    bool // UpdateSettings can change it.
	Secret  bool // It must never be shown.

	get func() string
	set func(string) error
}

// Value returns the current value.
func (s Setting) Value() string { return s.get() }

// Set parses and stores a value. Its error names the key and what is expected.
func (s Setting) Set(value string) error {
	if s.Secret {
		return s.set(value)
	}
	value = strings.TrimSpace(value)
	if err := s.set(value); err != nil {
		return fmt.Errorf("%s is %q, but must be %w", s.Key, value, err)
	}
	return nil
}

func (s Setting) live() Setting {
	s.Live = true
	return s
}

func flag(field *bool, key, fallback, help string) Setting {
	return Setting{
		Key: key, Default: fallback, Kind: "bool", Help: help,
		get: func() string { return strconv.FormatBool(*field) },
		set: func(value string) error {
			on := strings.EqualFold(value, "true")
			if !on && !strings.EqualFold(value, "false") {
				return errors.New("true or false")
			}
			*field = on
			return nil
		},
	}
}

func number(field *int, key, fallback string, least, most int, help string) Setting {
	return Setting{
		Key: key, Default: fallback, Kind: "int", Help: help,
		get: func() string { return strconv.Itoa(*field) },
		set: func(value string) error {
			n, err := strconv.Atoi(value)
			if err != nil || n < least || n > most {
				return fmt.Errorf("a whole number from %d to %d", least, most)
			}
			*field = n
			return nil
		},
	}
}

func size(field *int, key, fallback string, least, most int, help string) Setting {
	s := number(field, key, fallback, least, most, help)
	s.Kind = "size"
	s.set = func(value string) error {
		unit := 1
		for i, suffix := range []string{"kib", "mib", "gib"} {
			if digits, ok := strings.CutSuffix(strings.ToLower(value), suffix); ok {
				value, unit = strings.TrimSpace(digits), 1<<(10*(i+1))
			}
		}
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 || n > math.MaxInt/unit || n*unit < least || n*unit > most {
			return fmt.Errorf("from %d to %d bytes, as a whole number with an optional KiB, MiB or GiB", least, most)
		}
		*field = n * unit
		return nil
	}
	return s
}

func checked(field *string, key, fallback, help string, check func(string) error) Setting {
	return Setting{
		Key: key, Default: fallback, Kind: "text", Help: help,
		get: func() string { return *field },
		set: func(value string) error {
			if err := check(value); err != nil {
				return err
			}
			*field = value
			return nil
		},
	}
}

func secret(field *string, key, help string) Setting {
	s := checked(field, key, "", help, func(string) error { return nil })
	s.Secret = true
	return s
}

// text refuses quotes, a trailing comment and stray escapes. They would become part of the
// value, which would then name another file without any error.
func text(field *string, key, help string) Setting {
	return checked(field, key, "", help, func(value string) error {
		switch {
		case !utf8.ValidString(value):
			return errors.New(`UTF-8 text: save the file as UTF-8, or use \u escapes`)
		case strings.ContainsFunc(value, unicode.IsControl):
			return errors.New(`free of control characters: write a backslash as \\`)
		case strings.IndexAny(value, `"'“‘`) == 0:
			return errors.New("written without quotes")
		case strings.Contains(value, " #"):
			return errors.New("followed by nothing: a comment needs a line of its own")
		}
		return nil
	})
}

func filePath(field *string, key, help string) Setting {
	s := text(field, key, help)
	s.Kind = PathKind
	return s
}

func choice(field *string, key, fallback, help string, choices ...string) Setting {
	s := checked(field, key, fallback, help, func(value string) error {
		if !slices.Contains(choices, value) {
			return errors.New("one of " + strings.Join(choices, ", "))
		}
		return nil
	})
	set := s.set
	s.set = func(value string) error { return set(strings.ToLower(value)) }
	s.Kind = strings.Join(choices, "|")
	return s
}

func host(field *string, key, fallback, help string) Setting {
	return checked(field, key, fallback, help, func(value string) error {
		if !isHost(value) {
			return errors.New("an IP address or a host name")
		}
		return nil
	})
}

func address(field *string, key, help string) Setting {
	s := checked(field, key, "", help, func(value string) error {
		if value == "" || value == "off" {
			return nil
		}
		name, port, err := net.SplitHostPort(value)
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || !isHost(name) {
			return errors.New("host:port, or off")
		}
		return nil
	})
	set := s.set
	s.set = func(value string) error { return set(strings.ToLower(value)) }
	return s
}

func isHost(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}
