package lookup

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"agentd/compiler/internal/hostfs"
	"agentd/converger/redact"
	"agentd/converger/value"
)

type options = map[string]any

type example struct {
	name    string
	term    any
	options options
	// want is the result as value.Show spells it, or after "error: " a part of the message.
	want string
}

func newCall(t *testing.T, folder string, term any, o options) *Call {
	return &Call{
		Terms: []any{term}, Options: o, Context: t.Context(), Secrets: redact.New(nil),
		System: hostfs.Source, Folders: []Folder{{System: hostfs.Source, Path: folder}}, Repo: folder, StateDir: filepath.Join(folder, "state"),
	}
}

func (e example) check(t *testing.T, folder string) {
	t.Helper()
	items, err := Builtins()[e.name].Find(newCall(t, folder, e.term, e.options))
	got := strings.ReplaceAll(value.Show(items), folder+"/", "")
	message, fails := strings.CutPrefix(e.want, "error: ")
	if fails && (err == nil || !strings.Contains(err.Error(), message)) || !fails && (err != nil || got != e.want) {
		t.Errorf("%s %v %v = %.200s, %v; want %s", e.name, e.term, e.options, got, err, e.want)
	}
}

func folderWith(t *testing.T, files map[string]string, save func(string) string) string {
	folder := t.TempDir()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(save(text))}
	}
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	return folder
}

func asItIs(text string) string { return text }

func TestTablesHoweverTheyAreSaved(t *testing.T) {
	files := map[string]string{
		"ansible.ini": "[DEFAULT]\nroot = /srv\n; note\n[global]\nUser: \"al\" # kept\nlong = a\n\n  b\n\nlog = %(root)s/100%%\n" +
			"[my db]\nk1 = x\nk2 = y\n[odd]\nraw = 5%\nloop = %(loop)s\n",
		"bare.ini": "[global]\nskip-networking\n", "twice.ini": "[global]\na = 1\nA = 2\n", "java": "user.name=Al B\n",
		"ansible.csv": "a b\t1\t2\nc\t3\n", "comma.csv": "id,name\n1,\"Doe, J\"\n", "word": "  word\n",
		"decimal.csv": "name;weight\nweb;1,5\ndb;2\n", "decimals.csv": "web;1,5\ndb;2,5\n", "mixed.csv": "id,name\nweb;old,1\n", "padded.csv": "web ,1\n",
	}
	examples := []example{
		{"ini", "user", nil, `["\"al\" # kept"]`},
		{"ini", "user", options{"case_sensitive": true}, `[""]`},
		{"ini", "long", nil, `["a\n\nb"]`},
		{"ini", "log", nil, `["/srv/100%"]`},
		{"ini", "k. section=my db re=True", nil, `["x", "y"]`},
		{"ini", "nope default='a b=c'", nil, `["a b=c"]`},
		{"ini", "raw section=odd", nil, "error: ansible.ini:15: a % must"},
		{"ini", "raw section=odd interpolation=no", nil, `["5%"]`},
		{"ini", "loop section=odd", nil, "error: look for a loop"},
		{"ini", "a section=globl", nil, `error: did you mean "global"`},
		{"ini", "a file=bare.ini", nil, "error: bare.ini:2: expected key = value"},
		{"ini", "skip-networking file=bare.ini allow_none=true", nil, `[]`},
		{"ini", "a file=twice.ini", nil, "error: also on line 2"},
		{"ini", "user.name type=properties file=java", nil, `["Al B"]`},
		{"ini", "user.name file=java", nil, "error: in no [section]"},
		{"ini", "section=global user", nil, "error: must start with what to look up"},
		{"csvfile", "a b", nil, `["1"]`},
		{"csvfile", "a b col=2", options{"col": int64(1)}, `["2"]`},
		{"csvfile", "3 keycol=1 col=0", nil, `["c"]`},
		{"csvfile", "nope", nil, `[]`},
		{"csvfile", "nope default=d", nil, `["d"]`},
		{"csvfile", "c col=2", nil, "error: ansible.csv:2: the row has no column 2"},
		{"csvfile", int64(1), options{"file": "comma.csv", "delimiter": ","}, `["Doe, J"]`},
		{"csvfile", "1 file=comma.csv", nil, "error: no row has the delimiter"},
		{"csvfile", "web file=decimal.csv delimiter=,", nil, `error: separated by ";", not by the delimiter ","`},
		{"csvfile", "nope file=decimal.csv delimiter=, default=d", nil, `error: separated by ";"`},
		{"csvfile", "db file=decimals.csv delimiter=,", nil, `error: separated by ";"`},
		{"csvfile", "web file=decimal.csv delimiter=;", nil, `["1,5"]`},
		{"csvfile", "nope file=decimals.csv delimiter=;", nil, `[]`},
		{"csvfile", "web file=mixed.csv delimiter=,", nil, `[]`},
		{"csvfile", "web file=padded.csv delimiter=,", nil, "error: one has a space at its start or end"},
		{"file", "word", nil, `["  word"]`},
		{"file", "word", options{"lstrip": true}, `["word"]`},
	}
	for name, save := range map[string]func(string) string{
		"clean":           asItIs,
		"BOM and CRLF":    func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"no last newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"UTF-16":          func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		t.Run(name, func(t *testing.T) {
			folder := folderWith(t, files, save)
			for _, e := range examples {
				e.check(t, folder)
			}
		})
	}
}

func TestEncodingsAndOddSpaces(t *testing.T) {
	folder := folderWith(t, map[string]string{
		"utf8": "k=\u00e9", "marked": "\xfe\xff\x00k\x00=\x00\xe9", "little": "k\x00=\x00\xe9\x00", "big": "\x00k\x00=\x00\xe9", "plain16": "k\x00=\x00v\x00",
		"ansible.csv": "db\t1\nweb\u00a0\t2\n", "ansible.ini": "[global]\nmy\u00a0key = 1\nlong = a\n\u00a0b = c\n[my\u00a0db]\n",
	}, asItIs)
	for _, e := range []example{
		{"csvfile", "web", nil, "error: ansible.csv:2: the key \"web\\u00a0\" only looks like \"web\": U+00A0 is a no-break space"},
		{"csvfile", "db\u00a0col=1", nil, "error: U+00A0 is a no-break space"},
		{"ini", "my key", nil, "error: ansible.ini:2: the key \"my\\u00a0key\" only looks like"},
		{"ini", "k section=my db", nil, "error: is a no-break space"},
		{"ini", "long", nil, `["a\nb = c"]`},
	} {
		e.check(t, folder)
	}
	for name, term := range map[string]string{"ini": "k type=properties ", "csvfile": "k delimiter== "} {
		for given, want := range map[string]string{
			"file=marked encoding=utf-16":    `["é"]`,
			"file=marked encoding=latin-1":   `["é"]`,
			"file=little encoding=utf-16-le": `["é"]`,
			"file=big encoding=UTF-16BE":     `["é"]`,
			"file=little encoding=utf-16":    "error: is utf-16-le or utf-16-be",
			"file=utf8 encoding=utf-16":      "error: cannot be read as utf-16",
			"file=plain16":                   "error: has NUL bytes",
			"file=utf8 encoding=shift_jis":   "error: is not supported",
		} {
			example{name, term + given, nil, want}.check(t, folder)
		}
	}
}

func TestFiles(t *testing.T) {
	folder := folderWith(t, map[string]string{
		"a.txt": "a\n", "b.txt": "", ".c.txt": "", "d.txt/e": "", "sub/b.txt": "", "latin": "k=caf\xe9", "empty": "\n",
	}, asItIs)
	if err := syscall.Mkfifo(filepath.Join(folder, "fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, e := range []example{
		{"file", "a.txt", options{"rstrip": false}, `["a\n"]`},
		{"file", "fifo", options{"default": "d"}, "error: not a regular file"},
		{"file", "latin", nil, "error: not valid UTF-8"},
		{"file", nil, nil, "error: a term must be a string"},
		{"ini", "k file=latin type=properties encoding=latin-1", nil, `["café"]`},
		{"fileglob", "*.txt", nil, `["a.txt", "b.txt"]`},
		{"fileglob", "[!a].txt", nil, `["b.txt"]`},
		{"fileglob", folder + "/sub/*", nil, `["sub/b.txt"]`},
		{"fileglob", "*/b.txt", nil, "error: only the file's name"},
		{"first_found", "x, b.txt", nil, `["b.txt"]`},
		{"first_found", options{"files": []any{"a.txt", "b.txt"}, "paths": "none:sub"}, nil, `["sub/b.txt"]`},
		{"first_found", []any{"x", "b.txt"}, options{"paths": []any{"sub"}}, `["sub/b.txt"]`},
		{"first_found", []any{}, options{"skip": true}, `[]`},
		{"first_found", "x", nil, "error: give the option skip"},
		{"password", "empty", nil, "error: is empty"},
		{"password", "../up", nil, "error: leaves the folder"},
		{"password", "p length=0", nil, "error: from 1 to"},
		{"password", "p chars=ascii_leters", nil, "error: chars cannot have"},
		{"password", "p encrypt=bcrypt", nil, "error: not supported"},
		{"password", "/dev/null chars=,, length=3", nil, `[",,,"]`},
	} {
		e.check(t, folder)
	}
}

func TestEmbeddedFilesAreFoundAgainByTheirResult(t *testing.T) {
	c := newCall(t, t.TempDir(), "conf/*", nil)
	c.Folders = []Folder{{Path: "files", Embedded: fstest.MapFS{"files/conf/a": {Data: []byte("text")}}}}
	var err error
	if c.Terms, err = fileglob(c); err != nil {
		t.Fatal(err)
	}
	if items, err := file(c); err != nil || Join(items) != "text" {
		t.Errorf("got %v, %v", items, err)
	}
}

func TestRacingCallersGetOnePassword(t *testing.T) {
	folder := t.TempDir()
	results := make([]string, 8)
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() {
			items, err := password(newCall(t, folder, "db", nil))
			if err != nil {
				t.Error(err)
			}
			results[i] = fmt.Sprintln(items...)
		})
	}
	callers.Wait()
	kept, err := os.ReadFile(filepath.Join(folder, "state/passwords/db"))
	for _, result := range results {
		if err != nil || result != string(kept) || len(kept) != 21 {
			t.Errorf("got %q, but %q is kept (%v)", result, kept, err)
		}
	}
}

func TestInlineOptionsComeBackAsWritten(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		subject := rapid.StringMatching(`[a-z/.]{1,4}( [a-z]{1,3})?`).Draw(t, "subject")
		term, want := subject, options{}
		for range rapid.IntRange(0, 4).Draw(t, "count") {
			name := rapid.StringMatching(`[a-z_]{1,4}`).Draw(t, "name")
			quote, pattern := "", `([a-z,=]{1,4}( [a-z]{1,3})?)?`
			if rapid.Bool().Draw(t, "quoted") {
				quote, pattern = `"`, `[a-z =']{0,8}`
			}
			text := rapid.StringMatching(pattern).Draw(t, "value")
			term, want[name] = term+" "+name+"="+quote+text+quote, text
		}
		if got, given, err := splitInline(term); err != nil || got != subject || !value.Equal(given, want) {
			t.Fatalf("%q gives %q, %v, %v", term, got, given, err)
		}
	})
}
