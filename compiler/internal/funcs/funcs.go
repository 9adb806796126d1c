// Package funcs holds the script functions that read the repo or the machine, or work on text.
//
// To add one, write it in host.go, data.go or text.go, and name it in the table at the top of that file.
// It must read the machine inside World.Look and the repo inside World.Data or world.FromRepo. That is what puts
// its result in the input log, where why-changed finds it, and what keeps it from running in a replay or a check.
package funcs

import (
	"maps"

	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
)

// Functions holds what the functions are handed.
type Functions struct {
	World   world.World
	Repo    *repo.Repo
	Secrets *redact.Redactor
	Log     func(event.Level, string, diag.Pos)
	// Compiling reports whether a recipe is running, so that no resource has converged yet.
	Compiling func() bool
	Decrypt   func(name string) ([]byte, error)

	decrypted map[string]any
	found     repo.Found
}

// All returns the functions by the names that scripts call them by.
func (f *Functions) All() map[string]script.Builtin {
	all := f.dataFunctions()
	maps.Copy(all, f.hostFunctions())
	maps.Copy(all, f.textFunctions())
	return all
}

// Rewriting names the functions whose result spells an argument in another way, and so may hold a
// secret in a form that the redactor has yet to learn.
func Rewriting() []string {
	return []string{"to_json", "to_yaml", "from_json", "from_yaml", "shell_quote"}
}
