package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// systemFile is a whole configuration file that a type writes on its own account.
func systemFile(path, text string) *file {
	f := &file{Content: &text}
	f.Path, f.AtomicUpdate, f.Mode = nonEmpty(path), true, new(resource.Mode(0o644))
	f.Owner, f.Group = "0", "0"
	return f
}

// systemFileWants includes the path, which the engine does not know of.
func systemFileWants(ctx *resource.Context, f *file, action string) ([]resource.Want, error) {
	wants, err := f.Wants(ctx, action)
	return append(wants, resource.Want{Property: "=file", Value: string(f.Path)}), err
}

// planWithFolder is f.Plan, but the action create first makes the file's folder if that is missing.
func planWithFolder(ctx *resource.Context, f *file, action string) ([]resource.Step, error) {
	if action != actionCreate {
		return f.Plan(ctx, action)
	}
	parent, name := filepath.Split(string(f.Path))
	folder, err := ctx.Host.Inspect(host.TrimPath(cmp.Or(parent, ".")))
	if err != nil {
		return nil, err
	} else if folder.Kind != host.Absent {
		return f.Plan(ctx, actionCreate)
	}
	if err := f.loadOnce(ctx, f); err != nil {
		return nil, err
	}
	steps, err := f.planCreate(ctx, actionCreate, host.Entry{Path: folder.Path + "/" + name}, false)
	access := host.Access{Mode: host.To(0o755)}
	return append([]resource.Step{{
		Apply:   func() error { return ctx.Host.MakeDirectory(folder, access) },
		Pretend: func() { ctx.Host.PretendDirectory(folder, access) },
	}}, steps...), err
}

// isPlainWord reports whether text is made of ASCII letters, digits and the characters of also.
func isPlainWord(text, also string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(also, r)
	})
}

// configLine is text that goes into one line of a configuration file.
type configLine string

func (*configLine) Kind() string { return "string" }

func (l *configLine) Set(v any) error {
	text, ok := value.Scalar(v)
	if !ok {
		return resource.Mismatch("a string or number", v)
	} else if strings.ContainsAny(text, "\r\n\x00") {
		return errors.New("holds a line break or NUL byte, but must fit on one line of a file; check the value that it is built from")
	}
	*l = configLine(text)
	return nil
}

func joinConfig(items []configLine, separator string) string {
	return strings.Join(plainTexts(items), separator)
}

// configHeader begins a file that a type generates. Each line of each comment stays a comment.
func configHeader(comments ...string) string {
	var text strings.Builder
	text.WriteString("# Managed by agentd. Changes will be overwritten.\n")
	for line := range strings.Lines(strings.Join(comments, "\n")) {
		text.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	return text.String()
}

// linesEditor is given all the lines of a file. It returns the new ones, and what it changed, if anything.
type linesEditor func(lines []string) ([]string, *event.Change)

// planLines changes some lines of a file that others write to as well.
func planLines(ctx *resource.Context, path string, edit linesEditor) ([]resource.Step, error) {
	const largest = 64 << 20
	entry, err := inspectAndFollow(ctx.Host, path, "mend the link")
	if err != nil {
		return nil, err
	}
	var old host.Content
	var text string
	var access host.Access
	if entry.Kind == host.Absent {
		access.Mode = host.To(0o644)
	} else if old, err = ctx.Host.Read(entry, largest); err != nil {
		return nil, err
	} else if old.Size > largest {
		return nil, fmt.Errorf("%s is too large to edit", path)
	} else if text, _, err = old.Load(largest); err != nil {
		return nil, err
	}
	after, changes, err := editAndNote(ctx, entry, text, edit.editText)
	if changes == nil {
		return nil, err
	}
	write := host.Write{Content: host.Text(after), Access: access, SyncFirst: true}
	return []resource.Step{{
		Changes: changes,
		Apply:   func() error { return ctx.Host.WriteFile(entry, write) },
		Pretend: func() { ctx.Host.PretendWrite(entry, write) },
	}}, nil
}

func (edit linesEditor) editText(text string) (string, []event.Change, error) {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	lines, change := edit(lines)
	if change == nil {
		return text, nil, nil
	}
	return strings.Join(append(lines, ""), "\n"), []event.Change{*change}, nil
}

// replaceLines leaves want, or nothing if that is "", in place of the lines whose fields it owns.
// Blanks and comments do not count as differences.
func replaceLines(lines []string, property, want string, owns func(fields []string) bool) ([]string, *event.Change) {
	var kept, found []string
	for _, line := range lines {
		fields := strings.Fields(line)
		if comment := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); comment >= 0 {
			fields = fields[:comment]
		}
		if len(fields) == 0 || !owns(fields) {
			kept = append(kept, line)
		} else if found = append(found, strings.Join(fields, " ")); len(found) == 1 && want != "" {
			kept = append(kept, want)
		}
	}
	from := strings.Join(found, "; ")
	if from == want {
		return lines, nil
	} else if found == nil {
		kept = append(kept, want)
	}
	return kept, &event.Change{Property: property, From: from, To: want}
}
