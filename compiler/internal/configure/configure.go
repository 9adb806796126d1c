// Package configure matches each call of configure, which edits a config_file from elsewhere, with that
// file. Either may come first, and a custom resource may declare either at converge. A call that comes
// too late to have an effect is therefore an error, and is never passed over.
package configure

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// FileType is the resource type that configure edits.
const FileType = "config_file"

// Files matches the calls of configure with their files, which may be declared at converge.
type Files struct {
	targets map[string]*target
	// unopened holds the custom resources whose actions, which may declare a target, have not run.
	unopened map[*resource.Declaration]bool
	// action names the custom actions that are running. ran holds action+id for each block that has
	// been in time once.
	action string
	ran    map[string]bool
}

type target struct {
	blocks          []*block
	declared, built bool
	// declaredIn is the action that last declared it.
	declaredIn string
}

type block struct {
	edit   value.Func
	at     diag.Pos
	action string
	// late is set while the file has been built only without it.
	late bool
}

// New returns a Files that knows of no file and no block.
func New() *Files {
	return &Files{targets: map[string]*target{}, unopened: map[*resource.Declaration]bool{}, ran: map[string]bool{}}
}

func (f *Files) target(id string) *target {
	if f.targets[id] == nil {
		f.targets[id] = &target{}
	}
	return f.targets[id]
}

// CheckTarget refuses the name of a resource of any other type.
func CheckTarget(id string) error {
	if !strings.HasPrefix(id, FileType+"[") || !strings.HasSuffix(id, "]") {
		return fmt.Errorf(`configure takes "config_file[name]", not %q`, id)
	}
	return nil
}

// Add is given the function of each call of configure.
func (f *Files) Add(id string, edit value.Func, at diag.Pos) error {
	t := f.target(id)
	t.blocks = append(t.blocks, &block{edit: edit, at: at, action: f.action, late: t.built && !f.ran[f.action+id]})
	return CheckTarget(id)
}

// Note is told of every declaration.
func (f *Files) Note(d *resource.Declaration) {
	if d.Type.Body != nil {
		f.unopened[d] = true
	} else if d.Type.Name == FileType {
		t := f.target(d.ID())
		t.declared, t.declaredIn, d.Blocks = true, f.action, t.build
	}
}

func (t *target) build() (edits []value.Func) {
	t.built = true
	for _, block := range t.blocks {
		block.late, edits = false, append(edits, block.edit)
	}
	return edits
}

// Enter begins a custom action. One that runs again replaces the blocks that it added before.
func (f *Files) Enter(d *resource.Declaration, action value.Func) (leave func()) {
	delete(f.unopened, d)
	outer := f.action
	at, _ := script.DefinedAt(action)
	f.action = fmt.Sprint(outer, d.ID(), d.Occurrence, at)
	for id, t := range f.targets {
		t.blocks = slices.DeleteFunc(t.blocks, func(b *block) bool {
			if b.action == f.action && !b.late {
				f.ran[f.action+id] = true
			}
			return b.action == f.action
		})
	}
	return func() { f.action = outer }
}

// CheckOrder refuses a block that came after its file, where both are in the running action.
func (f *Files) CheckOrder(d *resource.Declaration) error {
	for _, id := range value.Keys(f.targets) {
		t := f.targets[id]
		for _, block := range t.blocks {
			if block.late && strings.HasPrefix(block.action, f.action) && strings.HasPrefix(t.declaredIn, f.action) {
				return diag.Errorf(block.at, "%s had converged before this configure was reached, as a %s's resources converge "+
					"when they are declared; call configure first", id, d.Type.Name)
			}
		}
	}
	return nil
}

// Check refuses a configure that has had no effect. A target may be in a custom resource that
// has not run: before converge that is no finding, and after it a warning.
func (f *Files) Check(converged bool, warn func(diag.Pos, string)) error {
	for _, id := range value.Keys(f.targets) {
		t := f.targets[id]
		for _, block := range t.blocks {
			switch {
			case block.late && converged:
				return diag.Errorf(block.at, "%s had converged before this configure was reached; declare the file later", id)
			case t.declared:
			case len(f.unopened) == 0:
				declared := slices.DeleteFunc(value.Keys(f.targets), func(id string) bool { return !f.targets[id].declared })
				return diag.Errorf(block.at, "configure names %s, which no recipe declares%s", id, diag.Suggest(id, declared))
			case converged:
				warn(block.at, "configure had no effect: "+id+" was not declared, unless by a custom resource or transaction that did not run")
			}
		}
	}
	return nil
}
