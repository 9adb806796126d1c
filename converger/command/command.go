// Package command describes a program to run, and how it ended: for execute, guards and shell().
package command

import (
	"io/fs"
	"strings"
	"time"
)

// Command describes a program to run.
type Command struct {
	// Line is run by /bin/sh -c, as the agent's own child. Args is used instead when it is set.
	Line string
	Args []string
	// User and Group are names or numbers. A User brings its own groups, HOME, USER and LOGNAME.
	User, Group string
	// NoLogin has User change the user's number alone. The groups and variables stay the agent's.
	NoLogin bool
	Dir     string
	// InHome starts a Dir that is empty or relative from User's home.
	InHome bool
	// Env adds to the agent's environment.
	Env   map[string]string
	Umask *fs.FileMode
	Input string
	// KeepOpen, if set, is a line of input that makes the program print Mark. The program may then be kept, to take
	// the Input of the next command that is otherwise the same. Its stdout is kept whole, and it takes no Script.
	KeepOpen string
	// Script is offered as a file that only the command can reach. Its path ends Args.
	Script string
	// Timeout ends the whole process group. Zero means DefaultTimeout.
	Timeout time.Duration
	// Whole asks for all of stdout, for callers that use it as data: past value.MaxText the
	// command fails. Otherwise only the start and end of each stream are kept.
	Whole bool
	// Purpose tells a pretend host, which runs nothing, how to answer. A real host ignores it.
	Purpose Purpose
	// Reads, unless it is nil, lists all the files and folders on which the command's answer depends. Only a dry run uses it.
	Reads []string
}

// Mark stands in KeepOpen for the word that ends one answer.
const Mark = "%{mark}"

// Path is the agent's name for a path that the command would take from its working folder.
func (c Command) Path(path string) string {
	if c.Dir == "" || strings.HasPrefix(path, "/") {
		return path
	}
	// Join would take ".." back over a link.
	return c.Dir + "/" + path
}

// Purpose is why a recipe runs a command. The zero value is for the tools that resource types choose.
type Purpose int

const (
	// Question is a guard, a shell call or a lookup. What the recipe does next depends on its answer.
	Question Purpose = iota + 1
	// Check approves of a change, as verify does.
	Check
	// Action is the work of a resource such as execute.
	Action
)

// DefaultTimeout is Chef's.
const DefaultTimeout = time.Hour

// Result is how a command ended. A command killed by signal N has Status 128+N.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Output is stdout, then stderr on a line of its own.
func (r Result) Output() string {
	if r.Stdout != "" && r.Stderr != "" && !strings.HasSuffix(r.Stdout, "\n") {
		return r.Stdout + "\n" + r.Stderr
	}
	return r.Stdout + r.Stderr
}

// Error is a command that timed out or gave an unwanted status. History keeps its Output.
type Error struct {
	Reason string
	Output string
}

func (e *Error) Error() string { return e.Reason }

// Quote names a command in a message. A script of several lines is known by its first.
func Quote(line string) string {
	if first, _, hasMore := strings.Cut(strings.TrimSpace(line), "\n"); hasMore {
		line = first + " …"
	}
	return "`" + line + "`"
}
