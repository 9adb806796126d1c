package daemon

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// commands is what a run has in hand. A process ID is zero if there is no such process.
type commands struct {
	// command was started by the run itself, and systemctl at any depth.
	command, systemctl int
	// namesUnit says that systemctl has the daemon's unit among its arguments.
	namesUnit bool
}

func runningUnder(run int, unit string) (found commands) {
	children := childrenByParent()
	if own := children[run]; len(own) > 0 {
		found.command = slices.Min(own)
	}
	for queue := children[run]; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		queue = append(queue, children[pid]...)
		delete(children, pid)                                        // an ID that was reused during the scan could close a circle
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have ended
		args := strings.Split(string(line), "\x00")
		if path.Base(args[0]) != "systemctl" {
			continue
		}
		found.systemctl = pid
		found.namesUnit = slices.ContainsFunc(args, func(arg string) bool {
			matches, _ := path.Match(arg, unit) // what is no pattern matches nothing
			return matches || arg == unit || arg+".service" == unit
		})
		if found.namesUnit {
			break
		}
	}
	return found
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // the daemon cannot start a run without it
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status") // it may have ended
		_, rest, _ := strings.Cut(string(status), "\nPPid:")
		var parent int
		if _, err := fmt.Sscan(rest, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}
