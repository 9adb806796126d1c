package builtin

import (
	"fmt"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// liveSetting is a value that the kernel or a tool holds, so that it cannot be managed as a file.
type liveSetting struct {
	// subject names it in errors, and tells it from all others.
	subject, property string
	read              func(*host.Host) (string, error)
}

// pretendedSettings holds the values that a dry run has set, by subject.
type pretendedSettings map[string]string

// keptMap is host.Kept for a map, which it makes on first use.
func keptMap[M ~map[K]V, K comparable, V any](h *host.Host) M {
	kept := host.Kept[M](h)
	if *kept == nil {
		*kept = M{}
	}
	return *kept
}

func (s liveSetting) current(h *host.Host) (string, error) {
	if pretended, found := keptMap[pretendedSettings](h)[s.subject]; found {
		return pretended, nil
	}
	return s.read(h)
}

// plan calls set if the value is not want, and then reads it again.
func (s liveSetting) plan(h *host.Host, want string, set func() error) ([]resource.Step, error) {
	found, err := s.current(h)
	if err != nil || found == want {
		return nil, err
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: s.property, From: found, To: want}},
		Apply: func() error {
			if err := set(); err != nil {
				return err
			}
			now, err := s.read(h)
			if err == nil && now != want {
				err = fmt.Errorf("%s is %q after the change, not %q", s.subject, now, want)
			}
			return err
		},
		Pretend: func() {
			s.pretend(h, want)
			if strings.HasPrefix(s.subject, "/proc/") {
				h.PretendToolFiles(s.subject)
			} else {
				h.PretendToolFiles("/proc", "/sys", "/dev")
			}
		},
	}}, nil
}

func (s liveSetting) pretend(h *host.Host, value string) {
	keptMap[pretendedSettings](h)[s.subject] = value
}
