package messages

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ErrUnknownSetting is wrapped by the error for a key that neither this server
// nor Java's knows.
var ErrUnknownSetting = errors.New("unknown setting")

// Set changes the setting with this key. It ignores keys that only tune Java's server.
func (s *Settings) Set(key, value string) error {
	if key == "tls.enable" { // That is its name as an option of Java's.
		key = "useTLS"
	}
	if setting, ok := s.find(key); ok {
		return setting.Set(value)
	}
	if tunesJava(key) {
		return nil
	}
	var keys []string
	for _, setting := range s.All() {
		keys = append(keys, setting.Key)
	}
	if meant := NearMiss(key, keys); meant != "" {
		return fmt.Errorf("%w %q (the nearest is %s)", ErrUnknownSetting, key, meant)
	}
	return fmt.Errorf("%w %q", ErrUnknownSetting, key)
}

// Validate reports the first field that holds a value which Set would refuse.
func (s *Settings) Validate() error {
	scratch := *s
	for _, setting := range scratch.All() {
		if err := setting.Set(setting.Value()); err != nil {
			return err
		}
		if scratch != *s {
			return fmt.Errorf("%s must be written as %q", setting.Key, setting.Value())
		}
	}
	return cmp.Or(s.validatePeers(), s.validateTrust(), s.validateClusterTest(), s.validateController())
}

// Values returns every setting but the secrets.
func (s *Settings) Values() map[string]string {
	values := map[string]string{}
	for _, setting := range s.All() {
		if !setting.Secret {
			values[setting.Key] = setting.Value()
		}
	}
	return values
}

// Updated returns a copy of s with the changes of an [UpdateSettings], or the
// error that refuses it.
func (s *Settings) Updated(changes map[string]string) (*Settings, *Error) {
	keys := slices.Sorted(maps.Keys(changes))
	for _, key := range keys {
		for banned := range strings.SplitSeq(s.ConfigBlackList, ";") {
			if key != "" && strings.TrimSpace(banned) == key {
				return nil, ErrDenied.With(key + " is in configBlackList")
			}
		}
		setting, ours := s.find(key)
		if !setting.Live && (ours || tunesJava(key)) {
			return nil, ErrDenied.With(key + " cannot be changed while the server runs")
		}
	}
	updated := *s
	for _, key := range keys {
		if err := updated.Set(key, changes[key]); err != nil {
			return nil, ErrFailed.With(err.Error())
		}
	}
	return &updated, nil
}

func (s *Settings) find(key string) (Setting, bool) {
	for _, setting := range s.All() {
		if setting.Key == key {
			return setting, true
		}
	}
	return Setting{}, false
}

// NearMiss returns the known name that name may be a misspelling of, or "". It is for this module's
// own use. Letter case and punctuation make no difference.
func NearMiss(name string, known []string) (nearest string) {
	punctuation := strings.NewReplacer(".", "", "_", "", "-", "")
	letters := func(s string) string { return punctuation.Replace(strings.ToLower(s[:min(len(s), 64)])) }
	name = letters(name)
	limit := len(name)/4 + 1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(name, letters(candidate)); distance < limit {
			nearest, limit = candidate, distance
		}
	}
	return nearest
}
