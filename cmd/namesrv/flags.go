package main

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/actor-namesrv/namesrv/messages"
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

// addFlags adds a flag for each of the keys, or for every setting without any.
func (s *sources) addFlags(flags *pflag.FlagSet, keys ...string) {
	flags.SortFlags = false
	flags.StringVarP(&s.file, "configFile", "c", "", "settings `file`, in Java's properties syntax")
	for _, setting := range commandDefaults().All() {
		if len(keys) > 0 && !slices.Contains(keys, setting.Key) {
			continue
		}
		value := &settingFlag{Setting: setting, text: setting.Value()}
		s.flags = append(s.flags, value)
		if flag := flags.VarPF(value, setting.Key, "", setting.Help); setting.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

func (s *sources) fromFlags() (given []assignment) {
	for _, flag := range s.flags {
		if flag.given {
			given = append(given, assignment{"--" + flag.Key, flag.Key, flag.text})
		}
	}
	return given
}
