package serve

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

// The places that messages name.
const (
	commandLine = "the command line"
	environment = "the environment"
)

// input adds the sources that only the command has to a [sources.Reader]: the flags, the
// environment and a JVM's options.
type input struct {
	sources.Reader
	flags         []*settingFlag
	javaArguments []string // The -D and -X options on the command line.
}

// read adds its sources, once the flags have been parsed, and has readAll read them. It
// leaves the notes and warnings in the input.
func (in *input) read(
	readAll func(*sources.Reader) (*messages.Settings, error),
) (settings *messages.Settings, err error) {
	in.File = cmp.Or(in.File, os.Getenv(cli.EnvName("configFile")))
	in.Overrides = append(fromEnvironment(), in.fromFlags()...)
	in.reportMisspeltVariables()
	if in.JavaOptions, err = in.fromJavaOptions(); err != nil {
		return nil, err
	}
	if settings, err = readAll(&in.Reader); err != nil {
		return nil, cmp.Or(in.Err(), err)
	}
	in.reportJavaOpts(settings)
	return settings, in.Err()
}

// ignoreArguments reports the arguments that are not flags. It leaves out their values,
// which may be secret.
func (in *input) ignoreArguments(words []string) error {
	for _, word := range words {
		if _, err := strconv.ParseBool(word); err == nil {
			return fmt.Errorf("%q stands alone; give a switch its value with =, as in --enableWarmRestart=false", word)
		}
		// It would mislead to go on with the defaults, when the operator thinks that a file applies.
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && in.File == "" {
			return fmt.Errorf("%q stands alone; name the settings file with -c", word)
		}
		key, _, _ := strings.Cut(word, "=")
		if sources.IsAboutSecurity(key) {
			in.Ignore(key, commandLine, fmt.Sprintf("%q (a setting is given as --key=value)", key))
		} else {
			in.Warn("ignoring %q on the command line, as Java's server does; "+
				"a setting is given as --key=value, and a file with -c", key)
		}
	}
	return nil
}
