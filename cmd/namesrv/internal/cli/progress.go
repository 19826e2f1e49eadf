package cli

import (
	"time"

	"github.com/spf13/cobra"
)

// Progress writes to standard error how far a long job has come.
type Progress struct {
	Cmd *cobra.Command

	said   string
	saidAt time.Time
}

// Say prints a line, unless it is the same as the last.
func (p *Progress) Say(line string) {
	if line != p.said {
		p.Cmd.PrintErrln("namesrv:", OneLine(line))
	}
	p.said, p.saidAt = line, time.Now()
}

// Step prints a line each second, and so none for work that is quick.
func (p *Progress) Step(line string) {
	if p.saidAt.IsZero() {
		p.saidAt = time.Now()
	} else if time.Since(p.saidAt) >= time.Second {
		p.Say(line)
	}
}
