package syntax

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the Ruby half of the parser
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// MaxSize is the size of the largest file that is parsed.
const MaxSize = 1 << 20

var (
	//go:embed tokens.rb
	tokensProgram string
	//go:embed strings.rb
	stringsProgram string
	//go:embed tree.rb
	treeProgram string
	//go:embed main.rb
	mainProgram string
)

// ErrNoRuby means that the host has no ruby to parse with.
var ErrNoRuby = errors.New("there is no ruby on PATH, and the import needs its parser; install Ruby 2.7 or later, " +
	"or add Chef's to PATH, as in PATH=$PATH:/opt/chef/embedded/bin")

// File is one parsed source. If it has an Error, it has no Body.
type File struct {
	// Text has no byte order mark, and its lines end in LF.
	Text     string
	Body     []Node
	Comments []Comment
	Error    *Error
}

// Error says why a file was not parsed.
type Error struct {
	Line    int
	Message string
}

// Source is the Ruby that n was parsed from.
func (f *File) Source(n Node) string {
	at := n.At()
	return strings.TrimSpace(f.Text[min(at.Start, at.End, len(f.Text)):min(at.End, len(f.Text))])
}

// Parse gives a File for each source, in order, from one ruby process.
func Parse(ctx context.Context, sources [][]byte) ([]*File, error) {
	files := make([]*File, len(sources))
	var input bytes.Buffer
	for i, source := range sources {
		files[i] = prepare(source)
		fmt.Fprintf(&input, "%d\n%s", len(files[i].Text), files[i].Text)
	}
	output, err := runRuby(ctx, &input)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(output))
	for _, file := range files {
		var parsed struct {
			Body     *wire
			Comments []Comment
			Error    *Error
		}
		if err := decoder.Decode(&parsed); err != nil {
			return nil, fmt.Errorf("cannot read what ruby's parser gave: %w; check that the ruby on PATH is Ruby 2.7 or later", err)
		}
		if file.Error = cmp.Or(file.Error, parsed.Error); file.Error == nil {
			file.Body, file.Comments = typed[Node](parsed.Body), parsed.Comments
		}
	}
	return files, nil
}

func prepare(source []byte) *File {
	switch {
	case len(source) > MaxSize:
		return &File{Error: &Error{1, "the file is larger than 1 MiB; split it, or move its data into a JSON file"}}
	case bytes.HasPrefix(source, []byte("\xff\xfe")), bytes.HasPrefix(source, []byte("\xfe\xff")):
		return &File{Error: &Error{1, "the file is UTF-16, which Ruby does not read; save it as UTF-8"}}
	}
	// Ruby takes these as the end of the file, which in a damaged file would drop the rest without a word.
	if at := bytes.IndexByte(source, 0); at >= 0 {
		return &File{Error: &Error{1 + bytes.Count(source[:at], []byte("\n")), "the file has a NUL byte; save it as UTF-8 text"}}
	}
	return &File{Text: strings.ReplaceAll(strings.TrimPrefix(string(source), "\ufeff"), "\r\n", "\n")}
}

func runRuby(ctx context.Context, input *bytes.Buffer) ([]byte, error) {
	program, err := exec.LookPath("ruby")
	if err != nil {
		return nil, ErrNoRuby
	}
	cmd := exec.CommandContext(ctx, program, "--disable-gems", "-W0", "-Ku", "-e", tokensProgram+stringsProgram+treeProgram+mainProgram)
	// These would make ruby load code, perhaps the repo's own. So would a version manager's files in the working folder.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "RUBY") || strings.HasPrefix(entry, "GEM_") || strings.HasPrefix(entry, "BUNDLE")
	})
	var complaints bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", input, &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s could not parse the files (%w): %s", program, err, strings.TrimSpace(complaints.String()))
	}
	return output, nil
}
