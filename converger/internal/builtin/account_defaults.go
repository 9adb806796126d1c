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
	defer h.IgnoreDoubts()() // a package may add these files, but only with the defaults that apply without them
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

// nextID predicts the number of a new account. kind is "UID" or "GID". The tools take preferred if it is free
// and in range. Otherwise they go on from the last number in use, upwards for a person and downwards for a
// system account. Only when that leads out of the range do they look for a gap, from its start.
func (d accountDefaults) nextID(database *host.Accounts, kind string, system bool, preferred uint32) uint32 {
	low, high := d.number(kind+"_MIN", 1000), d.number(kind+"_MAX", 60000)
	first, step := low, uint32(1)
	if system {
		low, high = d.number("SYS_"+kind+"_MIN", 101), d.number("SYS_"+kind+"_MAX", low-1)
		first, step = high, ^uint32(0)
	}
	all, _ := database.Local() // planning has read it
	next, used := first, map[uint32]bool{}
	for _, a := range all {
		used[a.ID] = true
		if a.ID >= low && a.ID <= high && (system && a.ID <= next || !system && a.ID >= next) {
			next = a.ID + step
		}
	}
	if preferred > 0 && !used[preferred] && preferred <= high && (system || preferred >= low) {
		return preferred
	} else if next < low || next > high {
		for next = first; used[next]; {
			next += step
		}
	}
	return next
}
