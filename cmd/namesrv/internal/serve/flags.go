package serve

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

// settingFlag keeps its text until the weaker sources have been applied.
type settingFlag struct {
	messages.Setting
	text  string
	given bool
}

func (f *settingFlag) Set(text string) error {
	f.text, f.given = text, true
	return nil
}

func (f *settingFlag) String() string { return f.text }
func (f *settingFlag) Type() string   { return f.Kind }

// addFlags adds -c, and a flag for each of the keys. With no keys, it adds one for every setting.
func (in *input) addFlags(flags *pflag.FlagSet, keys ...string) {
	flags.SortFlags = false
	flags.StringVarP(&in.File, "configFile", "c", "", "settings `file`, in Java's properties syntax")
	for _, setting := range sources.Defaults().All() {
		if len(keys) > 0 && !slices.Contains(keys, setting.Key) {
			continue
		}
		value := &settingFlag{Setting: setting, text: setting.Value()}
		in.flags = append(in.flags, value)
		if flag := flags.VarPF(value, setting.Key, "", setting.Help); setting.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

func (in *input) fromFlags() (given []messages.Assignment) {
	for _, flag := range in.flags {
		if flag.given {
			given = append(given, messages.Assignment{Place: "--" + flag.Key, Key: flag.Key, Value: flag.text})
		}
	}
	return given
}
