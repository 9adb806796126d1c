package world

import (
	"slices"
	"strconv"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/value"
)

// Input is something that a run read from outside its attributes: a script, a template, a fact,
// or the result of a call.
type Input struct {
	Kind  event.CauseKind
	Name  string
	Value any
	// At is where it was first read.
	At diag.Pos
	// Path and Absent are for facts.
	Path   []string
	Absent bool
	// Locate is for a default of a vars file. It says where the part at path is, or that line of it if it is a text.
	Locate func(path []string, line int) diag.Pos
}

// Log holds a run's inputs. Their keys are stored in the history, so their spelling must not change.
type Log struct {
	Inputs map[string]*Input
	// calls counts how often each call has been made.
	calls map[string]int
	// attributes holds each path that was read, as JoinPath spells it.
	attributes map[string]bool
}

func newLog() *Log {
	return &Log{Inputs: map[string]*Input{}, calls: map[string]int{}, attributes: map[string]bool{}}
}

const pathSeparator = "\x00"

// JoinPath makes the path of an attribute into a key for a map.
func JoinPath(path []string) string { return strings.Join(path, pathSeparator) }

// CallText spells a call as a script would, for the Log and for causes.
func CallText(name string, args ...any) string {
	shown := value.Show(args)
	return name + "(" + shown[1:len(shown)-1] + ")"
}

func inputKey(kind event.CauseKind, name string) string { return string(kind) + " " + name }

// file returns what read gives the first time, for the rest of the run.
func (l *Log) file(kind event.CauseKind, name string, read func() (any, error)) (any, error) {
	key := inputKey(kind, name)
	if input := l.Inputs[key]; input != nil {
		return input.Value, nil
	}
	v, err := read()
	if err == nil {
		l.Inputs[key] = &Input{Kind: kind, Name: name, Value: v}
	}
	return v, err
}

// count notes one more use of a call. It returns the key of the first use, and the key of this one.
func (l *Log) count(call string) (first, repeat string) {
	first = inputKey(event.CauseData, call)
	l.calls[first]++
	return first, first + " #" + strconv.Itoa(l.calls[first])
}

// Default gives what a template's vars files hold under name: a map with that key alone, or an empty one. now is
// the present answer, and files tells one list of vars files from another.
func Default(w World, files, name string, now map[string]any, locate func(path []string, line int) diag.Pos) map[string]any {
	id := name + " in " + files
	v, _ := w.File(event.CauseAttribute, id, func() (any, error) { return now, nil })
	if input := w.Log().Inputs[inputKey(event.CauseAttribute, id)]; input != nil && input.Locate == nil {
		input.Name, input.At, input.Locate = name, locate([]string{name}, 0), locate
	}
	held, _ := v.(map[string]any)
	return held
}

// AddFact records the value that a fact had when it was first read.
func (l *Log) AddFact(path []string, v any, found bool, at diag.Pos) {
	l.Inputs[inputKey(event.CauseFact, JoinPath(path))] = &Input{
		Kind: event.CauseFact, Name: strings.Join(path, "."), Value: v, Absent: !found, Path: slices.Clone(path), At: at,
	}
}

// WasRead returns a test of whether the run has read a path, something in it, or a map around it.
func (l *Log) WasRead() func(path []string) bool {
	within := map[string]bool{}
	for joined := range l.attributes {
		for end := len(joined); end >= 0; end = strings.LastIndex(joined[:end], pathSeparator) {
			within[joined[:end]] = true
		}
	}
	return func(path []string) bool {
		for depth := range len(path) {
			if l.attributes[JoinPath(path[:depth])] {
				return true
			}
		}
		return within[JoinPath(path)]
	}
}
