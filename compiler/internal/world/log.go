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
	// Locate is set for what the repo holds in parts: a default of a vars file, an item, or a list of items' names.
	// It says where the part at path is, or that line of it if it is a text. A list's path is one name.
	Locate func(path []string, line int) diag.Pos
	// ItemKey is set for a list of items' names. It gives the key of the input that holds an item.
	ItemKey func(name string) string
	// Expanded is set for a search. It gives the items in place of their names, as older snapshots hold them.
	Expanded func() any
	// Repeats says where a call was made again. RepeatKey(key, i+2) is the key of Repeats[i].
	Repeats []diag.Pos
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

// DataKey is the key of a call's first result.
func DataKey(call string) string { return inputKey(event.CauseData, call) }

// RepeatKey is the key of the nth result of a call, from 2. A Log has it only if that differs from the first.
func RepeatKey(first string, n int) string { return first + " #" + strconv.Itoa(n) }

// count notes one more use of a call. It returns the key of the first use, and the number of this one.
func (l *Log) count(call string) (first string, n int) {
	first = DataKey(call)
	l.calls[first]++
	return first, l.calls[first]
}

// FromRepo is Data for an item of the repo or a list of items, which is the same all through a run. The Log's entry
// takes its name, place and functions from like.
func FromRepo(w World, call string, like Input, read func() (any, error)) (any, error) {
	key := DataKey(call)
	if known := w.Log().Inputs[key]; known != nil {
		return w.Data(call, like.At, func() (any, error) { return known.Value, nil })
	}
	v, err := w.Data(call, like.At, read)
	if input := w.Log().Inputs[key]; input != nil {
		like.Kind, like.Value = input.Kind, input.Value
		*input = like
	}
	return v, err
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
