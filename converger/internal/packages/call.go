package packages

import (
	"cmp"
	"slices"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// Call is how one resource calls its Manager, which ignores the settings that are meant for other kinds.
type Call struct {
	*resource.Context
	// Options are the user's own, for the commands that change packages.
	Options []string
	Timeout time.Duration
	// Files has the package file for each name. It is nil if the packages come from repositories.
	Files map[string]string

	// Release is the one that apt prefers, as with apt-get -t.
	Release string
	// NewConffiles has dpkg replace configuration files that were changed locally.
	NewConffiles bool
	// GemBinary is the gem program, and GemSources are its options that choose repositories.
	GemBinary  string
	GemSources []string

	// upgrade asks for newer versions of what is installed.
	upgrade bool
}

func (c Call) tool(args ...[]string) command.Command {
	return command.Command{Args: slices.Concat(args...), Timeout: c.timeout()}
}

func (c Call) timeout() time.Duration { return cmp.Or(c.Timeout, command.DefaultTimeout) }

// pause waits before the next look at a lock. It returns false if the deadline comes first, or the run ends.
func (c Call) pause(span time.Duration, deadline time.Time) (inTime bool, err error) {
	left := deadline.Sub(c.Host.System.Now())
	err = c.Host.System.Sleep(c, max(0, min(span, left)))
	return err == nil && left > span, err
}

// remember calls ask only once, until a command has run that may have changed the answer.
func remember[T any](h *host.Host, program string, ask func() (T, error)) (_ T, err error) {
	answers := host.Answers[string, T](h)
	answer, known := answers[program]
	if !known {
		if answer, err = ask(); err == nil {
			answers[program] = answer
		}
	}
	return answer, err
}
