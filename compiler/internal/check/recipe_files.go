package check

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/compiler/internal/cookbook"
	"agentd/converger/diag"
)

// onlyRecipeFiles matches the line of agentd.yaml which says that no folder is a cookbook, whatever its layout.
var onlyRecipeFiles = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^# agent:recipe-files\s*$`) })

func hasOnlyRecipeFiles(folder string) bool {
	text, _ := cookbook.ReadLimited(os.DirFS(folder), "agentd.yaml") // the file is optional
	return onlyRecipeFiles().Match(text)
}

// isRecipeFile reports whether a script, named from the repo's folder, is where only a path can reach it.
func isRecipeFile(name string) bool {
	parts := strings.Split(name, "/")
	if parts[0] == "cookbooks" && len(parts) > 3 {
		parts = parts[2:]
	} else if len(parts) == 1 || parts[0] != "tests" && parts[0] != "tasks" {
		parts = nil
	}
	return path.Ext(name) == cookbook.ScriptExtension && (parts == nil || parts[0] != "tests" && !slices.Contains(scriptFolders(), parts[0]))
}

// recipeFiles lists the scripts and templates of a repo whose recipes are all given as files, such as an import from itamae.
func (k *checker) recipeFiles() (names []string) {
	hasRecipes, hasOthers := false, false
	// What cannot be read is reported by the recipe that names it.
	_ = fs.WalkDir(os.DirFS(k.Folder), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case name == ".":
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "files"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || entry.Name()[0] == '.':
		case isRecipeFile(name) || k.onlyFiles && path.Ext(name) == cookbook.ScriptExtension:
			hasRecipes, names = true, append(names, filepath.Join(k.Folder, name))
		case path.Ext(name) == cookbook.ScriptExtension:
			hasOthers = true
			return fs.SkipAll
		case path.Ext(name) == templateExtension && (k.onlyFiles || strings.Contains("/"+name, "/templates/")):
			names = append(names, filepath.Join(k.Folder, name))
		}
		return nil
	})
	if !hasRecipes || hasOthers {
		return nil
	}
	return names
}

// checkGivenData reports what the caller found in the settings and the -j files.
func (k *checker) checkGivenData() {
	for _, err := range k.Known {
		k.report(ruleData, diag.Pos{}, err)
	}
}
