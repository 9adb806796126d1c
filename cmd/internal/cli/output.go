package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

// printer writes a command's results to stdout, as JSON or as text. Its owner must flush out.
type printer struct {
	out    *report.Output
	asJSON bool
}

func newPrinter(asJSON bool) printer { return printer{report.NewOutput(os.Stdout), asJSON} }

// show writes a result as JSON if that was asked for, and otherwise through text.
func (p printer) show(result any, text func(*report.Output)) error {
	if p.asJSON {
		return p.out.JSON(result)
	}
	text(p.out)
	return nil
}

// show writes the only result of a command.
func show(asJSON bool, result any, text func(*report.Output)) error {
	p := newPrinter(asJSON)
	return cmp.Or(p.show(result, text), p.out.Flush())
}

func warn(text string) { fmt.Fprintln(os.Stderr, "warning:", report.Printable(text)) }

// runConsole shows a run: its results on stdout, and its log and failures on stderr.
func runConsole(s *settings.All) *report.Console {
	return report.NewConsole(report.NewOutput(os.Stdout), report.NewOutput(os.Stderr), s.LogLevel, s.Format == settings.JSON)
}

// logConsole shows everything on stderr, for a command that keeps stdout for its own result.
func logConsole(s *settings.All) *report.Console {
	return report.NewConsole(report.NewOutput(os.Stderr), report.NewOutput(os.Stderr), s.LogLevel, false)
}

// writeFiles writes generated files, whose names are relative to folder.
func writeFiles(folder string, files map[string]*bytes.Buffer) error {
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
}
