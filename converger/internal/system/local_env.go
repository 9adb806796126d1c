package system

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
)

// LocalWith returns this machine with more variables in its environment. Whatever goes through the
// System sees them, and the agent's own environment stays as it is.
func LocalWith(variables map[string]string) (System, error) {
	for name, text := range variables {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00") {
			return nil, fmt.Errorf("cannot set %s: %w", name, os.NewSyscallError("setenv", syscall.EINVAL))
		}
	}
	return &local{extra: maps.Clone(variables)}, nil
}

func (l local) LookupEnv(name string) (string, bool) {
	if text, set := l.extra[name]; set {
		return text, true
	}
	return os.LookupEnv(name)
}

func (l local) Environ() []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := l.extra[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(l.extra)) {
		variables = append(variables, name+"="+l.extra[name])
	}
	return variables
}
