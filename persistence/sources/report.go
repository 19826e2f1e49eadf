package sources

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// Report collects what there is to say about the sources. It cannot go to a log at once,
// since the log is made from the settings.
//
// Most mistakes get a warning, as they must not keep a set-up from starting that Java's
// server takes. But to ignore a security setting would leave the server more open than its
// operator thinks, so that is an error.
type Report struct {
	Notes    []string
	Warnings []string
	refusal  error
}

// Warn adds a warning.
func (r *Report) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Ignore reports that the setting called name has no effect, because of its spelling or its
// place. what describes it for the operator, and must not include its value.
func (r *Report) Ignore(name, place, what string) {
	if IsAboutSecurity(name) {
		r.refuse("%s: a security setting would be ignored, so correct or remove %s", place, what)
	} else {
		r.Warn("%s: ignoring %s", place, what)
	}
}

// Err returns the error about the first security setting that would be ignored, or nil.
func (r *Report) Err() error { return r.refusal }

// Log writes the notes and warnings to log, which may be nil.
func (r *Report) Log(log *zap.Logger) {
	log = cmp.Or(log, zap.NewNop())
	for _, note := range r.Notes {
		log.Info(note)
	}
	for _, warning := range r.Warnings {
		log.Warn(warning)
	}
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) refuse(format string, args ...any) {
	r.refusal = cmp.Or(r.refusal, fmt.Errorf(format, args...))
}

var securityName = regexp.MustCompile(`(?i)^(namesrv_)?(tls[._]|use_?tls|access_?file|trusted_?(network|prox))`)

// IsAboutSecurity reports whether name, however it is spelt, was meant as a security setting.
func IsAboutSecurity(name string) bool {
	keys := slices.Sorted(maps.Keys(new(messages.Settings).Values()))
	return securityName.MatchString(name) || IsAccessKey(messages.NearMiss(name, keys))
}

// IsAccessKey reports whether a setting says who may do what. Java's server has no such setting.
func IsAccessKey(key string) bool {
	return key == "accessFile" || key == trustKey || key == "trustedProxies"
}
