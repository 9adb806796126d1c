// Package remote runs the agent on hosts that have nothing installed. A Dialer sends the binary and
// the repo through any shell, and a Session then gives orders to Serve, which runs there.
//
// Everything travels over that shell's standard input and output, as lines of JSON. The machine that
// pushes is called the controller. It sends only the files that the host lacks, and each secret only
// when the host asks for it.
package remote

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/resource"
)

// Host is one machine, and what a stage says about it.
type Host struct {
	// Address is [user@]name[:port] or docker://NAME.
	Address string
	// Name is the node's name. If it is empty, the host's own name counts.
	Name           string
	Roles, RunList []string
	// Secrets lists the names, folders and globs of those that the host may ask for.
	Secrets []string
	// Confirm makes a push go back unless a new login works afterwards: on ConfirmPort, if that is not empty.
	Confirm     bool
	ConfirmPort string
}

// Label names the host in output.
func (h Host) Label() string { return cmp.Or(h.Name, h.Address) }

type address struct {
	user, name, port string
	docker           bool
}

// parseAddress takes only what neither ssh nor the shell of a ProxyCommand can mistake for anything else.
func parseAddress(text string) (a address, err error) {
	a.name, a.docker = strings.CutPrefix(text, "docker://")
	valid := true
	if at := strings.LastIndex(a.name, "@"); at >= 0 {
		a.user, a.name = a.name[:at], a.name[at+1:]
		valid = isWord(a.user, "@")
	}
	if name, port, err := net.SplitHostPort(a.name); err == nil && !a.docker {
		number, err := strconv.ParseUint(port, 10, 16)
		a.name, a.port, valid = name, port, valid && err == nil && number > 0
	} else if inner, bracketed := strings.CutPrefix(a.name, "["); bracketed {
		a.name, bracketed = strings.CutSuffix(inner, "]")
		valid = valid && bracketed
	}
	if !valid || !isWord(a.name, ":%") {
		return a, fmt.Errorf("%q is not a host; write [USER@]NAME[:PORT] or docker://NAME, with no part that starts with a dash", text)
	}
	return a, nil
}

func isWord(text, more string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return text != "" && text[0] != '-' && strings.Trim(text, letters+more) == ""
}

var sshOptions = sync.OnceValue(resource.LocalSystem().SSHOptions)

// command is the program and arguments that give a shell on the host.
func (r Route) command(a address) []string {
	switch {
	case r.Via != "":
		return []string{"sh", "-c", r.Via}
	case a.docker && a.user != "":
		return []string{"docker", "exec", "-i", "-u", a.user, a.name, "sh"}
	case a.docker:
		return []string{"docker", "exec", "-i", a.name, "sh"}
	}
	// Nobody could answer the prompts of many hosts at once.
	words := append([]string{"ssh", "-T", "-o", "BatchMode=yes"}, sshOptions()...)
	for _, option := range [][]string{{"-F", r.SSHConfig}, {"-l", a.user}, {"-p", a.port}} {
		if option[1] != "" {
			words = append(words, option...)
		}
	}
	return append(words, "--", a.name, "sh")
}
