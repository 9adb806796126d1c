package pretend

import (
	"regexp"
	"strings"
	"sync"
)

var validCronLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(#.*|\w+\s*=.*|(@[a-z]+|[\d*]\S*(\s+\S+){4})\s+\S.*)?\n$`)
})

// WithCron adds /etc/cron.d and the program crontab. No job ever runs. crontab checks that each line has
// the shape of a job or a variable, but not that a schedule's numbers are in range.
func (m *Machine) WithCron() {
	_ = m.MkdirAll("/etc/cron.d", 0o755) // a resource reports a folder that is missing
	m.installTool("crontab", "-u= -l -", 0, func(c invocation) (string, error) {
		user := c.options["-u"]
		path := "/var/spool/cron/crontabs/" + user
		switch _, err := m.getent(invocation{operands: []string{"passwd", user}}); {
		case !c.has("-u") || len(c.options) != 2:
			return "", notModelled("anything but -u USER with -l or -")
		case err != nil:
			return "", exitWith(1, "user `%s' unknown", user)
		case c.has("-l") && !m.hasPath(path):
			return "", exitWith(1, "no crontab for %s", user)
		case c.has("-l"):
			return m.fileText(path), nil
		}
		for line := range strings.Lines(c.input) {
			if !validCronLine().MatchString(line) {
				return "", exitWith(1, "errors in crontab file, can't install")
			}
		}
		return "", m.Put(path, c.input, 0o600)
	})
}
