package messages

// SettingsOrigin records what package sources has read a [Settings] from. It is for this module's own
// use. It lets a running server read the TLS file again, and write a change back to the settings file.
type SettingsOrigin struct {
	// File is the settings file, or empty. [UpdateSettings] rewrites its lines.
	File string
	// TLSFile is the file of further TLS settings, or empty.
	TLSFile string

	// These are the values that were given, weakest first. The TLS file beats only JavaOptions.
	JavaOptions []Assignment
	FromFile    []Assignment
	Overrides   []Assignment // From the environment and from flags.
}

// Assignment is a value for a setting, and the place where it was given. It is for this module's own
// use.
type Assignment struct {
	Place string // For messages, such as "namesrv.properties:3" or "--listenPort".
	Key   string
	Value string
}
