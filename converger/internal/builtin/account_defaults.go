package builtin

import (
	"strconv"
	"strings"

	"agentd/converger/internal/host"
)

// accountDefaults are the settings by which useradd and groupadd fill in what is not given.
// A dry run uses them to predict a new account.
type accountDefaults map[string]string

func readAccountDefaults(h *host.Host) (accountDefaults, error) {
	defaults := accountDefaults{}
	for _, path := range []string{"/etc/login.defs", "/etc/default/useradd"} {
		text, err := readAccountFile(h, path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(text) {
			if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) == 2 {
				defaults[words[0]] = strings.Trim(words[1], `"`)
			}
		}
	}
	return defaults, nil
}

func (d accountDefaults) number(name string, fallback uint32) uint32 {
	if number, err := strconv.ParseUint(d[name], 0, 32); err == nil {
		return uint32(number)
	}
	return fallback
}

func (d accountDefaults) makesUserGroups() bool {
	return strings.EqualFold(d["USERGROUPS_ENAB"], "yes")
}

// nextID is one above the highest in use, or for a system account one below the lowest.
// kind is "UID" or "GID".
func (d accountDefaults) nextID(database *host.Accounts, kind string, system bool) uint32 {
	low, high := d.number(kind+"_MIN", 1000), d.number(kind+"_MAX", 60000)
	next, step := low, uint32(1)
	if system {
		low, high = d.number("SYS_"+kind+"_MIN", 101), d.number("SYS_"+kind+"_MAX", low-1)
		next, step = high, ^uint32(0)
	}
	all, _ := database.Local() // planning has read it
	used := map[uint32]bool{}
	for _, a := range all {
		used[a.ID] = true
		if a.ID >= low && a.ID <= high && (system && a.ID <= next || !system && a.ID >= next) {
			next = a.ID + step
		}
	}
	if next < low || next > high {
		for next = min(max(next, low), high); used[next]; {
			next -= step
		}
	}
	return next
}
