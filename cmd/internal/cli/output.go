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

// show writes a command's result to stdout, as JSON or as text.
func show[T any](asJSON bool, result T, text func(*report.Output)) (err error) {
	out := report.NewOutput(os.Stdout)
	if asJSON {
		err = out.JSON(result)
	} else {
		text(out)
	}
	return cmp.Or(err, out.Flush())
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
