package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/value"
)

const scriptExtension = ".tengo"

// cookbook is a cookbook that this run uses, or the folder of a recipe given as a file.
type cookbook struct {
	*repo.Cookbook
	// alone is its Sources for declarations that no other cookbook has a hand in.
	alone *sources
}

func (c *Compilation) newCookbook(from *repo.Cookbook) *cookbook {
	b := &cookbook{Cookbook: from}
	b.alone = &sources{c: c, cookbooks: []*cookbook{b}}
	return b
}

func (b *cookbook) display(name string) string { return path.Join(b.Display, name) }

// load runs the attribute files of the named cookbooks and of those they depend on, each once.
func (c *Compilation) load(names []string) error {
	ordered, err := c.repo.InOrder(names, c.node.Pins)
	if err != nil {
		return err
	}
	var fresh []*cookbook
	for _, from := range ordered {
		if c.loaded[from.Name] == nil {
			c.loaded[from.Name] = c.newCookbook(from)
			fresh = append(fresh, c.loaded[from.Name])
			if err := c.addTypes(c.loaded[from.Name]); err != nil {
				return err
			}
		}
	}
	if c.inert {
		return nil
	}
	defer c.declareInto(nil)()
	for _, b := range fresh {
		if err := c.runScripts(b, "attributes"); err != nil {
			return err
		}
	}
	return nil
}

func (c *Compilation) runScripts(b *cookbook, folder string) error {
	names, err := b.Scripts(folder)
	for i := 0; i < len(names) && err == nil; i++ {
		var file *script.File
		if file, err = c.script(b, folder, names[i]); err == nil {
			err = c.scripts.Run(file)
		}
	}
	return err
}

// cookbook returns a cookbook, and loads it if no metadata named it as a dependency. It then
// ranks as if it had been: what scripts have set so far still outranks its attribute files.
func (c *Compilation) cookbook(name string) (*cookbook, error) {
	if b := c.loaded[name]; b != nil {
		return b, nil
	}
	earlier := slices.Clip(c.writes)
	c.writes = nil
	if err := c.load([]string{name}); err != nil {
		return nil, err
	}
	touched := map[string]bool{}
	for _, w := range c.writes {
		touched[w.path[0]] = true
	}
	for _, w := range earlier {
		if touched[w.path[0]] {
			if err := c.tree.Set(w.level, w.path, w.node); err != nil {
				return nil, err
			}
		}
	}
	c.writes = append(c.writes, earlier...)
	return c.loaded[name], nil
}

// script reads FOLDER/NAME.tengo of a cookbook.
func (c *Compilation) script(b *cookbook, folder, name string) (*script.File, error) {
	file, err := c.scriptAt(b, folder+"/"+name+scriptExtension)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		known, listErr := b.Scripts(folder)
		if listErr != nil {
			return nil, listErr
		}
		return nil, fmt.Errorf("there is no %s%s", b.display(folder+"/"+name+scriptExtension), diag.SuggestOrList(name, known))
	}
	return file, err
}

func (c *Compilation) scriptAt(b *cookbook, name string) (*script.File, error) {
	text, err := c.readText(event.CauseRecipe, b, name)
	if err != nil {
		return nil, err
	}
	file := &script.File{Name: b.display(name), Text: []byte(text)}
	c.owners[file] = b
	return file, nil
}

// readText reads a script or template once a run, so that every use of it sees the same text.
func (c *Compilation) readText(kind event.CauseKind, b *cookbook, name string) (string, error) {
	display := b.display(name)
	text, err := c.journal.file(kind, display, func() (any, error) {
		data, err := readLimited(b.FS, name)
		if problem, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot read %s: %w", display, problem.Err)
		} else if err != nil {
			return nil, err
		}
		data, err = document.Text(display, data)
		return string(data), err
	})
	content, _ := text.(string)
	return content, err
}

// include compiles a recipe in place, once.
func (c *Compilation) include(cookbookName, recipe string) error {
	id := cookbookName + "::" + recipe
	if c.outline.noteInclude(id); c.included[id] {
		return nil
	}
	c.included[id] = true
	b, err := c.cookbook(cookbookName)
	if err != nil {
		return err
	}
	file, err := c.script(b, "recipes", recipe)
	if err != nil {
		return err
	}
	return c.runRecipe(id, file)
}

func (c *Compilation) runRecipe(name string, file *script.File) error {
	defer c.outline.enter(name)()
	c.recipes[file] = true
	return c.scripts.Run(file)
}

// includeFile compiles a recipe that is given as a file, once.
func (c *Compilation) includeFile(name string) error {
	if c.outline.noteInclude(name); c.included[absolute(name)] {
		return nil
	}
	c.included[absolute(name)] = true
	file, err := c.scriptFile(name)
	if err != nil {
		return err
	}
	return c.runRecipe(name, file)
}

func (c *Compilation) scriptFile(name string) (*script.File, error) {
	name = cmp.Or(strings.TrimRight(name, "/"), name)
	folder := filepath.Dir(name)
	files := hostfs.Dir{Path: hostfs.Chosen(folder), Trust: c.options.Trust, Named: filepath.Base(name)}
	file, err := c.scriptAt(c.newCookbook(&repo.Cookbook{FS: files, Display: folder}), filepath.Base(name))
	if err != nil && !strings.HasSuffix(name, scriptExtension) {
		return nil, fmt.Errorf("%w; an argument is a recipe file, and a cookbook is given with -o", err)
	}
	return file, err
}

func (c *Compilation) includeRecipe(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, `"cookbook::recipe"`); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	if c.into == nil {
		return nil, errCannotDeclare
	}
	owner := c.owners[call.File]
	if strings.HasSuffix(name, scriptExtension) && owner.Name == "" {
		if !filepath.IsAbs(name) {
			name = owner.display(name)
		}
		return nil, c.includeFile(name)
	}
	return nil, c.include(splitRecipe(name, owner))
}

// splitRecipe reads "cookbook", "cookbook::recipe" or, within owner, "::recipe".
func splitRecipe(name string, owner *cookbook) (cookbookName, recipe string) {
	cookbookName, recipe, qualified := strings.Cut(name, "::")
	if !qualified {
		recipe = "default"
	} else if cookbookName == "" {
		cookbookName = owner.Name
	}
	return cookbookName, recipe
}

func readLimited(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, err
	}
	if info.Size() > value.MaxText {
		return nil, &fs.PathError{Path: name, Err: fmt.Errorf("it is larger than %d MB", value.MaxText>>20)}
	}
	return fs.ReadFile(folder, name)
}
