package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/script/flow"
	"agentd/compiler/internal/tasks"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// checkTaskCall checks where a task or hook is defined, a task's options, and the tasks that it names.
func (s *scan) checkTaskCall(call callSite) {
	if !slices.Contains([]string{"task", "namespace", "before", "after", "on_failure"}, call.Name) {
		return
	}
	if s.own.Name != "" && !call.shared && path.Base(path.Dir(call.file.Name)) != "tasks" {
		s.report(ruleName, call.At, tasks.ErrCannotDefine)
	}
	if call.Name == "namespace" || len(call.Args) < 2 {
		return
	} else if call.Name != "task" {
		s.checkMentions(call.Args)
		return
	}
	fields := call.Args[1].Fields
	s.checkMentions(append([]flow.Argument{fields["needs"]}, fields["needs"].Items...))
	for _, key := range value.Keys(fields) {
		_, err := resource.DecodeOptions[tasks.Options](call.Name, map[string]any{key: fields[key].Value})
		s.report(ruleProperty, fields[key].At, err)
	}
}

// taskWords holds the parts of the names of all tasks and namespaces. Whole names are known only once
// the task files have run.
type taskWords struct {
	words map[string]bool
	// open is set if there may be others.
	open bool
}

func (s *scan) checkMentions(mentions []flow.Argument) {
	for _, m := range mentions {
		name, literal := m.Value.(string)
		if !literal || s.own.Name == "" || s.taskWords().open {
			continue
		}
		for word := range strings.SplitSeq(strings.TrimLeft(name, "^"), ":") {
			if !s.taskNames.words[word] {
				s.report(ruleName, m.At, fmt.Errorf("there is no task %q%s", name, diag.Suggest(word, value.Keys(s.taskNames.words))))
				break
			}
		}
	}
}

func (k *checker) taskWords() *taskWords {
	if k.taskNames == nil {
		k.taskNames = &taskWords{words: map[string]bool{}}
		for _, b := range k.everywhere {
			if names, _ := b.Scripts("tasks"); len(names) > 0 || !b.Embedded {
				k.within(b.Cookbook).gatherTaskWords()
			}
		}
	}
	return k.taskNames
}

func (s *scan) gatherTaskWords() {
	for _, folder := range []string{"tasks", "libraries"} {
		names, _ := s.own.Scripts(folder) // checkCookbook reports it.
		for _, name := range names {
			tree := s.tree(s.Books.Script(s.own, folder, name))
			if tree == nil {
				s.taskNames.open = true
				continue
			}
			for _, call := range flow.Walk(tree, s).Calls {
				if len(call.Args) > 0 && (call.Name == "task" || call.Name == "namespace") {
					s.addTaskWords(call)
				}
			}
		}
	}
}

func (s *scan) addTaskWords(call flow.Call) {
	name, literal := call.Args[0].Value.(string)
	words := strings.Split(name, ":")
	if !literal && s.own.Embedded {
		// Ours pass whole literal names to their helpers.
		words = slices.DeleteFunc(strings.Split(strings.Join(s.texts[call.At.File], "\n"), `"`), func(word string) bool {
			return !tasks.ValidName().MatchString(word)
		})
	} else if !literal {
		s.taskNames.open = true
	}
	for _, word := range words {
		s.taskNames.words[word] = true
	}
}
