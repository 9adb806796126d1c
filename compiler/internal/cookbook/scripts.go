package cookbook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/compiler/document"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/trust"
	"agentd/converger/event"
	"agentd/converger/value"
)

// ScriptExtension ends the name of every script.
const ScriptExtension = ".tengo"

// RunScripts runs each script in a folder of a cookbook.
func (s *Set) RunScripts(b *Cookbook, folder string) error {
	names, err := b.Scripts(folder)
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.runScript(b, folder, names[i])
	}
	return err
}

// runScript runs an attribute file only once, since another may have included it.
func (s *Set) runScript(b *Cookbook, folder, name string) error {
	if folder == "attributes" {
		key := Recipe{Cookbook: b.Name, Name: name}
		if s.attributesRun[key] {
			return nil
		}
		s.attributesRun[key] = true
	}
	file, err := s.Script(b, folder, name)
	if err != nil {
		return err
	}
	return s.Scripts.Run(file)
}

// IncludeAttribute is the script function that runs an attribute file before its turn.
func (s *Set) IncludeAttribute(call *script.Call) (any, error) {
	args, err := call.Strings(1, `"cookbook::file"`)
	if err != nil {
		return nil, err
	}
	named := s.RecipeNamed(args[0], call.File)
	b, err := s.Get(named.Cookbook)
	if err != nil {
		return nil, err
	}
	return nil, s.runScript(b, "attributes", named.Name)
}

// Script reads FOLDER/NAME.tengo of a cookbook.
func (s *Set) Script(b *Cookbook, folder, name string) (*script.File, error) {
	file, err := s.ScriptAt(b, folder+"/"+name+ScriptExtension)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		known, listErr := b.Scripts(folder)
		if listErr != nil {
			return nil, listErr
		}
		return nil, fmt.Errorf("there is no %s%s", b.Path(folder+"/"+name+ScriptExtension), b.MissingScriptHint(folder, name, known))
	}
	return file, err
}

// ScriptAt reads the script at a path in a cookbook.
func (s *Set) ScriptAt(b *Cookbook, name string) (*script.File, error) {
	text, err := s.ReadText(event.CauseRecipe, b, name)
	if err != nil {
		return nil, err
	}
	file := &script.File{Name: b.Path(name), Text: []byte(text)}
	s.owners[file] = b
	return file, nil
}

// ReadText reads a script or template once a run, so that every use of it sees the same text.
func (s *Set) ReadText(kind event.CauseKind, b *Cookbook, name string) (string, error) {
	display := b.Path(name)
	text, err := s.World.File(kind, display, func() (any, error) {
		data, err := ReadLimited(b.FS, name)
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

// ReadLimited is fs.ReadFile for a file that must fit in a string.
func ReadLimited(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, err
	}
	if info.Size() > value.MaxText {
		return nil, &fs.PathError{Path: name, Err: fmt.Errorf("it is larger than %d MB", value.MaxText>>20)}
	}
	return fs.ReadFile(folder, name)
}

// ScriptOf reads FOLDER/NAME.tengo of the cookbook of that name, which it loads if need be.
func (s *Set) ScriptOf(cookbookName, folder, name string) (*script.File, error) {
	b, err := s.Get(cookbookName)
	if err != nil {
		return nil, err
	}
	return s.Script(b, folder, name)
}

// Recipe names a recipe of a cookbook, or else one that is given as a File.
type Recipe struct{ Cookbook, Name, File string }

func (r Recipe) String() string { return cmp.Or(r.File, r.Cookbook+"::"+r.Name) }

// RecipeNamed reads the argument of include_recipe: "cookbook", "cookbook::recipe", "::recipe" for
// one of the caller's own cookbook, or, outside any cookbook, a file. A path without the extension is a folder
// with a default recipe, or else a file.
func (s *Set) RecipeNamed(name string, caller *script.File) Recipe {
	owner := s.owners[caller]
	whole := strings.HasSuffix(name, ScriptExtension)
	if (whole || strings.Contains(name, "/")) && owner.Name == "" {
		if !filepath.IsAbs(name) {
			name = owner.Path(name)
		}
		if whole {
			return Recipe{File: name}
		}
		inFolder := Recipe{File: filepath.Join(name, "default"+ScriptExtension)}
		if _, err := s.ReadRecipe(inFolder); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
			return inFolder
		}
		return Recipe{File: name + ScriptExtension}
	}
	cookbookName, recipe, qualified := strings.Cut(name, "::")
	if !qualified {
		return Recipe{Cookbook: name, Name: "default"}
	}
	return Recipe{Cookbook: cmp.Or(cookbookName, owner.Name), Name: recipe}
}

// folderOf opens the folder of a file that is in no cookbook. named is hostfs.Dir's.
func (s *Set) folderOf(file, named string) (*Cookbook, error) {
	if s.Trust.Excludes(file) {
		return nil, fmt.Errorf("cannot read %s: %w", file, trust.ErrOutside)
	}
	folder := filepath.Dir(file)
	files := hostfs.Dir{System: hostfs.Source, Path: hostfs.Chosen(hostfs.Source, folder), Trust: s.Trust, Named: named}
	return s.Wrap(&repo.Cookbook{FS: files, Display: folder}), nil
}

// ReadRecipe reads a recipe's script.
func (s *Set) ReadRecipe(r Recipe) (*script.File, error) {
	if r.Name != "" || r.Cookbook != "" {
		return s.ScriptOf(r.Cookbook, "recipes", r.Name)
	}
	name := cmp.Or(strings.TrimRight(r.File, "/"), r.File)
	folder, err := s.folderOf(name, filepath.Base(name))
	if err != nil {
		return nil, err
	}
	file, err := s.ScriptAt(folder, filepath.Base(name))
	if err != nil && !strings.HasSuffix(name, ScriptExtension) {
		return nil, fmt.Errorf("%w; an argument is a recipe file, and a cookbook is given with -o", err)
	}
	return file, err
}
