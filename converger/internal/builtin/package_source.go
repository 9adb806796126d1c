package builtin

import (
	"fmt"
	"strings"
	"unicode"

	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

// sourceFile is a file that tells a package manager where packages come from. Its folder is made
// if it is missing, and it is readable by all, whatever the umask, unless another mode is set.
type sourceFile struct {
	file
	database string
}

func newSourceFile(database, path, content string) *sourceFile {
	f := &sourceFile{database: database}
	f.Path, f.Content, f.Mode, f.AtomicUpdate = nonEmpty(path), &content, new(resource.Mode(0o644)), true
	return f
}

func (f *sourceFile) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	steps, err := planWithFolder(ctx, &f.file, action)
	for i, step := range steps {
		steps[i].Pretend = func() {
			step.Pretend()
			packages.PretendNewSources(ctx.Host, f.database)
		}
	}
	return steps, err
}

// write plans the file and writes it at once. It is for use inside a step's Apply.
func (f *sourceFile) write(ctx *resource.Context) error {
	steps, err := f.Plan(ctx, actionCreate)
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i].Apply()
	}
	return err
}

// sourceLine is a value that cannot become a second line.
type sourceLine string

func (*sourceLine) Kind() string { return "string or number" }

func (l *sourceLine) Set(v any) error {
	var text resource.Text
	if err := text.Set(v); err != nil {
		return err
	}
	if *l = sourceLine(text); strings.ContainsFunc(string(text), unicode.IsControl) {
		return fmt.Errorf("must be one line without control characters, not %q", text)
	}
	return nil
}

// checkRepoName refuses what would leave the folder, or what the package manager would ignore.
func checkRepoName(property string, name nonEmpty) error {
	if !isPlainWord(string(name), "_.-") || name[0] == '.' || name[0] == '-' {
		return fmt.Errorf("%s %q must be letters, digits and _ . -, and begin with neither . nor -", property, name)
	}
	return nil
}
