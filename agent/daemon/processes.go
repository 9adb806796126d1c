package daemon

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// runProcesses holds the processes that a run is waiting for. A process ID is zero if there is no such process.
type runProcesses struct {
	// command was started by the run itself, and systemctl at any depth.
	command, systemctl int
	// namesUnit says that systemctl has the daemon's unit among its arguments.
	namesUnit bool
}

func runningUnder(run int, unit string) (found runProcesses) {
	children := childrenByParent()
	if own := children[run]; len(own) > 0 {
		found.command = slices.Min(own)
	}
	for queue := children[run]; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		queue = append(queue, children[pid]...)
		delete(children, pid) // an ID that was reused during the scan could close a circle
		args := arguments(pid)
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

// arguments has at least one, which is empty if the process has ended.
func arguments(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

// Places in /proc/PID/stat, counted from the one after the name.
const (
	statParent = 1
	// statStart is in hundredths of a second since the boot.
	statStart = 19
)

// statField reports false if the process has ended.
func statField(pid, place int) (number int, found bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= place {
		return 0, false
	}
	number, err := strconv.Atoi(fields[place])
	return number, err == nil
}

// age does not depend on the time of day, which a run may set. It is zero if the process has ended.
func age(pid int) time.Duration {
	start, found := statField(pid, statStart)
	var now unix.Timespec
	if !found || unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) != nil {
		return 0
	}
	return time.Duration(now.Nano()) - time.Duration(start)*10*time.Millisecond
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // the daemon cannot start a run without it
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if parent, found := statField(pid, statParent); found {
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}
