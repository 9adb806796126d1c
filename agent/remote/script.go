package remote

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

//go:embed start.sh
var startScript string

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// sayFunction is the shell function with which the script reports a step. It spells messagePrefix in two
// parts, so that a shell that echoes the script does not seem to send a message.
var sayFunction = fmt.Sprintf(`say() { printf '\n%%s%%s{"Shell":"%%s"}\n' %s %s "$1"; }`+"\n", messagePrefix[:1], messagePrefix[1:])

// script is all that the shell reads. A shell may read ahead and so swallow the binary. Therefore the
// script is one command, and nothing more is sent until it has reported a step.
func (d *Dialer) script() (string, error) {
	var inner strings.Builder
	fmt.Fprintf(&inner, "%spush_state=%s push_bin=%s prefix=%s\nchoose() { case $1 in\n", sayFunction, quote(d.options.StateDir), quote(d.options.BinDir), binaryPrefix)
	for i, b := range d.binaries {
		digest, err := b.digest()
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", b.name, err)
		}
		fmt.Fprintf(&inner, "Linux?%s) index=%d digest=%s size=%d;;\n", strings.Join(b.machines, "|Linux?"), i, digest, b.size)
	}
	inner.WriteString("*) return 1;; esac; }\n" + startScript)

	hello, err := json.Marshal(d.greeting)
	start := fmt.Sprintf("sh -c %s sh \"${SSH_CONNECTION-}\" %s %s", quote(inner.String()), Command, quote(string(hello)))
	if d.options.Sudo {
		start = "sudo -n -H -- " + start
		return fmt.Sprintf("{ %scommand -v sudo >/dev/null || { say 'lacks sudo'; exit 1; }; say sudo; exec %s; }\n", sayFunction, start), err
	}
	return "exec " + start + "\n", err
}

// scriptFailure explains a step of the script that is its last, and is nil for the others.
func scriptFailure(step string) error {
	switch word, rest, _ := strings.Cut(step, " "); word {
	case "terminal":
		return errors.New("the shell is on a terminal, which would damage what is sent; take -t out of --via")
	case "lacks":
		return fmt.Errorf("the host has no %s on its PATH; install it there", rest)
	case "system":
		system, machine, _ := strings.Cut(rest, " ")
		return noBinaryFor(system, machine)
	case "unwritable":
		return errors.New("cannot store the agent on the host; make room, or give --sudo or --remote-bin-dir")
	case "foreign":
		return errors.New("the agent's folder on the host belongs to another user; name another with --remote-bin-dir")
	case "noexec":
		return errors.New("programs cannot run from the agent's folder on the host, as on a noexec mount; name another with --remote-bin-dir")
	}
	return nil
}
