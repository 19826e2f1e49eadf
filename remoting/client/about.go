package client

import (
	"context"
	"errors"
	"strings"
)

// AboutOne is not for hosts, and may change in any release. For namesrv's own reports, it rewords the
// error of a request to one server. A Client's words are for a list, and would say that none has answered.
func AboutOne(addr string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it has not answered in time")
	}
	if errors.Is(err, ErrUnavailable) {
		return errors.New(strings.TrimPrefix(err.Error(), ErrUnavailable.Error()+": "+addr+": "))
	}
	return err
}
