package builtin

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var hostnameType = resource.Define[hostname](resource.Type{
	Name:        "hostname",
	Description: "The host's name: in the kernel, /etc/hostname and /etc/hosts. After a change, facts are gathered anew.",
	Example:     `hostname("web1.example.com")`,
	Actions:     []resource.Action{{Name: "set", Description: "Set the name."}},
})

type hostname struct {
	Name    nonEmpty   `prop:"hostname,name" doc:"The name, short or in full."`
	FQDN    nonEmpty   `prop:"fqdn" doc:"The first name on its line in /etc/hosts, if that is not hostname."`
	Address string     `prop:"ipaddress" default:"127.0.1.1" doc:"The address whose line in /etc/hosts is replaced. An empty string leaves that file alone."`
	Aliases []nonEmpty `prop:"aliases" doc:"Further names for that line."`
}

func (h *hostname) names() (names []string) {
	short, _, _ := strings.Cut(string(h.Name), ".")
	for _, name := range append([]nonEmpty{cmp.Or(h.FQDN, h.Name), h.Name, nonEmpty(short)}, h.Aliases...) {
		if !slices.Contains(names, string(name)) {
			names = append(names, string(name))
		}
	}
	return names
}

func (h *hostname) Validate() error {
	const longest = 64
	if len(h.Name) > longest {
		return fmt.Errorf("the kernel takes a name of %d bytes at most; give the short one, and the full one as fqdn", longest)
	}
	for _, name := range h.names() {
		for label := range strings.SplitSeq(name, ".") {
			if !isPlainWord(label, "-") || label[0] == '-' || strings.HasSuffix(label, "-") {
				return fmt.Errorf("%q cannot name a host; use letters, digits and inner hyphens, with dots between the parts", name)
			}
		}
	}
	if address, err := netip.ParseAddr(h.Address); h.Address != "" && (err != nil || address.Zone() != "") {
		return fmt.Errorf("ipaddress must be an IP address, not %q", h.Address)
	}
	return nil
}

func (h *hostname) hostsLine() string { return h.Address + " " + strings.Join(h.names(), " ") }

func (h *hostname) Wants(*resource.Context, string) ([]resource.Want, error) {
	wants := []resource.Want{{Property: "hostname", Value: string(h.Name)}, {Property: "/etc/hostname", Value: string(h.Name)}}
	if h.Address != "" {
		wants = append(wants, resource.Want{Property: "/etc/hosts", Value: h.hostsLine()})
	}
	return wants, nil
}

func (h *hostname) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	setting := liveSetting{subject: "the host's name", property: "hostname", read: kernelHostname}
	now, err1 := setting.plan(ctx.Host, string(h.Name), func() error {
		ctx.Host.CountAsCommand()
		return os.NewSyscallError("cannot set the host's name", ctx.Host.System.SetHostname(string(h.Name)))
	})
	atBoot, err2 := planOnlyLine(ctx, "/etc/hostname", string(h.Name))
	hosts, err3 := h.planHosts(ctx)
	steps := slices.Concat(now, atBoot, hosts)
	if len(steps) > 0 {
		steps = append(steps, resource.Step{Apply: func() error { ctx.ReloadFacts(); return nil }})
	}
	return steps, cmp.Or(err1, err2, err3)
}

func kernelHostname(h *host.Host) (string, error) {
	kernel, err := h.System.Uname()
	return kernel.Hostname, err
}

// planOnlyLine makes line the only one in a file, comments aside.
func planOnlyLine(ctx *resource.Context, path, line string) ([]resource.Step, error) {
	return planLines(ctx, path, func(lines []string) ([]string, *event.Change) {
		return replaceLines(lines, path, line, func([]string) bool { return true })
	})
}

func (h *hostname) planHosts(ctx *resource.Context) ([]resource.Step, error) {
	if h.Address == "" {
		return nil, nil
	}
	return planLines(ctx, "/etc/hosts", func(lines []string) ([]string, *event.Change) {
		return replaceLines(lines, "/etc/hosts", h.hostsLine(), func(fields []string) bool {
			// The line that defines localhost is never another name's to take.
			return fields[0] == h.Address && (!slices.Contains(fields, "localhost") || slices.Contains(h.names(), "localhost"))
		})
	})
}
