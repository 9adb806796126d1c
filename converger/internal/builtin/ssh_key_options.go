package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	sshOptionName = `[\pL\pN-]+`
	// sshOption is one option as sshd reads it. In a value, only \" is an escape.
	sshOption = sshOptionName + `(?:="(?:[^"\\]|\\+[^"\\]|\\+")*")?`
	// sshKnownOption is one of the names in sshd(8).
	sshKnownOption = `(?i:(?:no-)?(?:agent-forwarding|port-forwarding|pty|user-rc|x11-forwarding|touch-required|verify-required)|restrict|cert-authority|` +
		`(?:command|environment|expiry-time|from|permitlisten|permitopen|principals|tunnel)=.*)`
)

var (
	sshOptionList  = lazyPattern(`^` + sshOption + `(?:,` + sshOption + `)*$`)
	firstSSHOption = lazyPattern(`^(` + sshOption + `)(?:\s*,\s*|$)`)
	plainSSHOption = lazyPattern(`^(` + sshOptionName + `)=(.*)$`)
	// sshOptionInValue finds what was meant as a further option.
	sshOptionInValue = lazyPattern(`(?:,|^"[^"]*"\s)\s*` + sshKnownOption + `\s*(?:,|$)`)
)

// lazyPattern compiles a pattern on first use, so that runs that do not need it start faster.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// sshKeyOption is one or more options as authorized_keys spells them: NAME or NAME="VALUE", joined by commas.
type sshKeyOption string

func (*sshKeyOption) Kind() string { return "string" }

// Set keeps what is in sshd's syntax already. The last value may lack its quotes, and is given them.
func (o *sshKeyOption) Set(v any) error {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	var options []string
	rest := strings.TrimRight(string(text), "\r\n")
	for match := firstSSHOption().FindStringSubmatch(rest); match != nil; match = firstSSHOption().FindStringSubmatch(rest) {
		options, rest = append(options, match[1]), rest[len(match[0]):]
	}
	plain := plainSSHOption().FindStringSubmatch(rest)
	if plain == nil && (rest != "" || options == nil) || strings.ContainsFunc(strings.Join(options, "")+rest, unicode.IsControl) {
		return fmt.Errorf(`must be NAME or NAME=VALUE on one line, not %q; give several as a list, or join them with commas`, text)
	}
	if plain != nil {
		option, err := quoteSSHOption(plain[1], plain[2])
		if err != nil {
			return err
		}
		options = append(options, option)
	}
	*o = sshKeyOption(strings.Join(options, ","))
	return nil
}

// quoteSSHOption refuses a value that would swallow another option, since the key would then be
// less restricted than the recipe says.
func quoteSSHOption(name, value string) (string, error) {
	// A command may well begin with a quoted word.
	isHalfQuoted := strings.HasPrefix(value, `"`) && (!strings.EqualFold(name, "command") || strings.Count(value, `"`)%2 == 1)
	switch {
	case strings.HasSuffix(value, `\`), strings.HasPrefix(value, `"`) && strings.HasSuffix(value, `\"`):
		return "", errors.New("has a value that ends in a backslash, which sshd cannot read; take it out")
	case isHalfQuoted || sshOptionInValue().MatchString(value):
		return "", fmt.Errorf(`does not show where the value of %s ends; write %s="VALUE" with a comma before the next option, or give a list`, name, name)
	}
	return name + `="` + strings.ReplaceAll(value, `"`, `\"`) + `"`, nil
}
