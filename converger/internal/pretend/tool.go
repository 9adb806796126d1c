package pretend

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// invocation is one use of a stand-in, with its command line taken apart.
type invocation struct {
	// options holds "" for an option that takes no value.
	options  map[string]string
	operands []string
	input    string
}

func (c invocation) has(option string) bool {
	_, given := c.options[option]
	return given
}

// toolExit is a failure that the real tool has too, with the status that it gives.
type toolExit struct {
	status int
	text   string
}

func (e toolExit) Error() string { return e.text }

func exitWith(status int, format string, args ...any) error {
	return toolExit{status, fmt.Sprintf(format, args...)}
}

// notModelledStatus is one that none of the real tools gives, so that no caller takes it for an answer.
const notModelledStatus = 125

func notModelled(what string) error {
	return exitWith(notModelledStatus, "the stand-in on the pretend host does not model %s", what)
}

const anyOperands = -1

// installTool adds a stand-in that takes only the listed options, and this many operands.
// An option that ends in "=" takes the next argument as its value.
func (m *Machine) installTool(name, options string, operands int, work func(invocation) (stdout string, err error)) {
	m.Install(name, func(_ *Machine, p system.Process) (result command.Result) {
		call, err := parseInvocation(p, strings.Fields(options), operands)
		if err == nil {
			result.Stdout, err = work(call)
		}
		if err != nil {
			result.Status, result.Stderr = 1, name+": "+err.Error()+"\n"
		}
		if exit, isExit := errors.AsType[toolExit](err); isExit {
			result.Status = exit.status
		}
		return result
	})
}

func parseInvocation(p system.Process, options []string, operands int) (invocation, error) {
	call := invocation{options: map[string]string{}, input: p.Input}
	for args := p.Args[1:]; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--":
			call.operands, args = append(call.operands, args[1:]...), args[:1]
		case slices.Contains(options, arg):
			call.options[arg] = ""
		case slices.Contains(options, arg+"=") && len(args) > 1:
			call.options[arg], args = args[1], args[1:]
		case strings.HasPrefix(arg, "-"):
			return call, notModelled("the option " + arg)
		default:
			call.operands = append(call.operands, arg)
		}
	}
	if operands != anyOperands && len(call.operands) != operands {
		return call, notModelled(fmt.Sprintf("the arguments %q", p.Args[1:]))
	}
	return call, nil
}

// fileText gives "" for a file that cannot be read.
func (m *Machine) fileText(path string) string {
	data, _ := m.ReadFile(path)
	return string(data)
}

func (m *Machine) hasPath(path string) bool {
	_, err := m.Stat(path)
	return err == nil
}

// rewrite changes the content of a file that exists, and keeps its owner and mode.
func (m *Machine) rewrite(path, text string) error {
	_, err := locked(m, "open", path, followAll, func(at location) (*node, error) {
		at.node.data, at.node.Modified = []byte(text), m.tick()
		return at.node, nil
	})
	return err
}

// putDefaults writes the files that the machine lacks, so that it keeps those that its owner has given it.
// It also leaves out a file that something else is in the way of.
func (m *Machine) putDefaults(files map[string]string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !m.hasPath(path) {
			_ = m.Put(path, files[path], 0o644)
		}
	}
}
