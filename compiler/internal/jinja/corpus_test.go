package jinja

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

const mainName = "main.j2"

// corpus holds templates with what Jinja2 made of them; testdata/record.py records that.
type corpus struct {
	Variables map[string]any
	Files     map[string]string
	Cases     []corpusCase
}

type corpusCase struct {
	Name, Template string
	// Want is nil where Jinja2 fails.
	Want *string
	// Refused is part of the error for a template that Jinja2 renders and the engine does not.
	Refused string
	// Differs is the output where it departs from Jinja2's on purpose, as docs/templates.md lists.
	Differs string
}

var corpusNames = []string{"jinja2", "roles", "language", "ansible", "ansible-utils"}

func readCorpus(tb testing.TB, name string) (c corpus) {
	tb.Helper()
	text, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		tb.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&c); err != nil {
		tb.Fatal(err)
	}
	withNumbers(c.Variables)
	return c
}

func withNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		f, _ := v.Float64()
		return f
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return v
}

// loader serves main as mainName, beside files.
func loader(main string, files map[string]string) Loader {
	return func(name, _ string) (string, []byte, error) {
		if name == mainName {
			return name, []byte(main), nil
		}
		if text, found := files[name]; found {
			return name, []byte(text), nil
		}
		return "", nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
}

func newEngine() *Engine {
	return NewEngine(limit.NewWatch(context.Background(), nil), func(diag.Pos, string) {})
}

func (c corpus) render(template string) (string, error) {
	return newEngine().Render(loader(template, c.Files), mainName, c.Variables, nil)
}

// wantError checks that err says part, and names a template and a line.
func wantError(t *testing.T, err error, part string) {
	t.Helper()
	placed, ok := errors.AsType[*diag.Error](err)
	if !ok || placed.Pos.File == "" || placed.Pos.Line < 1 || !strings.Contains(placed.Err.Error(), part) {
		t.Errorf("error = %v\nwant one with a template, a line and %q", err, part)
	}
}

func TestCorpus(t *testing.T) {
	for _, name := range corpusNames {
		c := readCorpus(t, name)
		var same, refused, different int
		for _, test := range c.Cases {
			t.Run(name+"/"+test.Name, func(t *testing.T) {
				got, err := c.render(test.Template)
				switch {
				case test.Refused != "":
					refused++
					wantError(t, err, test.Refused)
				case test.Differs != "":
					different++
					wantOutput(t, got, err, test.Differs)
				case test.Want == nil:
					same++
					wantError(t, err, "")
				default:
					same++
					wantOutput(t, got, err, *test.Want)
				}
			})
		}
		t.Logf("%s: of %d cases, %d as in Jinja2, %d refused, %d different on purpose", name, len(c.Cases), same, refused, different)
	}
}

func wantOutput(t *testing.T, got string, err error, want string) {
	t.Helper()
	if err != nil || got != want {
		t.Errorf("\n got %q, %v\nwant %q", got, err, want)
	}
}
