package remote

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentd/converger/resource"
)

// Timeout is how long either end may be silent.
func (d *Dialer) Timeout() time.Duration { return d.options.Timeout }

// UsesSSH reports whether a host is reached with ssh, and not with docker or a command of the user's.
func (d *Dialer) UsesSSH(h Host) bool {
	a, _ := parseAddress(h.Address) // Open reports it
	return d.options.Via == "" && !a.docker
}

// OpenAnew is Open with a login of its own, which shares no master connection whatever ssh_config says. The session
// has no repo, and so takes no lock. A port that is not empty takes the place of the host's.
func (d *Dialer) OpenAnew(ctx context.Context, h Host, port string) (*Session, error) {
	old, err := parseAddress(h.Address)
	if err != nil {
		return nil, err
	}
	bare := *d
	bare.greeting.Repo = ""
	if !d.UsesSSH(h) {
		return bare.open(ctx, h, d.options.command(old))
	}
	moved := old
	if port != "" {
		moved.port = port
	}
	words := slices.Insert(d.options.command(moved), 1, "-o", "ControlMaster=no", "-o", "ControlPath=none")
	session, err := bare.open(ctx, h, words)
	if err != nil && moved != old && strings.Contains(err.Error(), "Host key verification failed") {
		// ssh knows a host's key by its port too. The key that it trusts on the old port is as good on the new one.
		if name := d.knownAs(ctx, old); name != "" {
			return bare.open(ctx, h, slices.Insert(words, 1, "-o", "HostKeyAlias="+name))
		}
	}
	return session, err
}

// knownAs returns the name under which ssh looks for a host's key, or "" if that does not depend on the port.
func (d *Dialer) knownAs(ctx context.Context, a address) string {
	local := resource.LocalSystem()
	program, _ := local.FindProgram("ssh", local.ToolPath())
	output, _ := exec.CommandContext(ctx, program, append([]string{"-G"}, d.options.command(a)[1:]...)...).Output() // a failure names no host
	config := map[string]string{}
	for line := range strings.Lines(string(output)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		config[key] = value
	}
	switch {
	case config["hostname"] == "" || config["hostkeyalias"] != "":
		return ""
	case config["port"] == "22":
		return config["hostname"]
	}
	return "[" + config["hostname"] + "]:" + config["port"]
}
