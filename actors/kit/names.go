package kit

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
)

// NameCheck remembers the first name that may not be stored.
type NameCheck struct {
	Limit int
	Err   *messages.Error
}

// Fits checks a name's length.
func (n *NameCheck) Fits(what, name string) {
	if len(name) > n.Limit && n.Err == nil {
		n.Err = messages.ErrFailed.With(
			fmt.Sprintf("%s has %d bytes, more than maxNameBytes (%d)", what, len(name), n.Limit))
	}
}

// Required is Fits for a name that must not be empty.
func (n *NameCheck) Required(what, name string) {
	if name == "" && n.Err == nil {
		n.Err = messages.ErrFailed.With(what + " is empty")
	}
	n.Fits(what, name)
}
