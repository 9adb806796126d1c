package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentd/compiler"
	"agentd/compiler/secrets"
	"agentd/converger/diag"
	"agentd/converger/redact"
)

// trial is one guess at what the host would answer. In the zero trial each command succeeds and each path exists.
type trial struct {
	// opposite makes commands fail and paths not exist, and gives each text another value. flipped does so for one call.
	opposite bool
	flipped  string
	// literal, if set, is each text that the host gives.
	literal *string
}

// standIns answer one compile's questions about the host and its secrets.
type standIns struct {
	trial
	*shapes
	options *compiler.Options
	secrets *redact.Redactor
	// hostCalls lists the questions about the host so far. asked has those for secrets too.
	hostCalls, asked []string
	// repeats counts how often the last of them has been asked in a row.
	repeats int
}

var errWaits = errors.New("it waits for the host to give another answer")

const clockCall = "times.now()"

func (s *standIns) note(call string) (opposite bool) {
	s.hostCalls, s.asked = append(s.hostCalls, call), append(s.asked, call)
	return s.opposite || s.flipped == call
}

// Now implements the compiler's StandIns.
func (s *standIns) Now() time.Time {
	if s.note(clockCall) {
		return time.Date(2031, time.August, 17, 21, 43, 56, 0, time.UTC)
	}
	return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// Answer implements the compiler's StandIns.
func (s *standIns) Answer(call string) (any, error) {
	if s.readsRepo(call) {
		return nil, nil
	}
	const mostRepeats = 20_000
	if s.repeats++; len(s.hostCalls) == 0 || s.hostCalls[len(s.hostCalls)-1] != call {
		s.repeats = 0
	} else if s.repeats > mostRepeats {
		s.repeats = 0
		return nil, errWaits
	}
	s.secrets.Learn(call)
	opposite := s.note(call)
	sum := sha256.Sum256([]byte(call))
	number := 2 + int(sum[0]%3)
	if opposite {
		sum, number = sha256.Sum256(sum[:]), number+3
	}
	text := s.spell(call, "unknown"+hex.EncodeToString(sum[:5])[:9], number)
	if s.literal != nil {
		text = *s.literal
	}
	switch function, _, _ := strings.Cut(call, "("); {
	case function == "exists":
		return !opposite, nil
	case function == "shell" && opposite:
		return map[string]any{"stdout": text, "stderr": text, "status": int64(1)}, nil
	case function == "shell":
		return map[string]any{"stdout": text, "stderr": "", "status": int64(0)}, nil
	case function == "read_file":
		return text, nil
	case function == "glob" && opposite:
		return []any{}, nil
	case function == "glob":
		return []any{pathMatching(call, text)}, nil
	}
	return []any{text}, nil
}

var wildcard = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\*+|\?|\[[^]]+\]`) })

// pathMatching puts text in the place of each wildcard of a call of glob, since recipes take such a path apart.
func pathMatching(call, text string) string {
	pattern, err := strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(call, "glob("), ")"))
	if err != nil {
		return text
	}
	return wildcard().ReplaceAllLiteralString(pattern, text)
}

// farPath finds, in a call's text, a path that is absolute or climbs.
var farPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["=,: ](/[^", ]*|[^"=,: ]*\.\./[^", ]*)`) })

// readsRepo reports whether a call is a lookup of files that the repo holds. Such a call ends with the cookbooks
// in which it looks.
func (s *standIns) readsRepo(call string) bool {
	end := strings.LastIndex(call, ") in ")
	if !strings.HasPrefix(call, "lookup(") || end < 0 || strings.HasSuffix(call, ")") {
		return false
	}
	for _, match := range farPath().FindAllStringSubmatch(strings.ReplaceAll(call[:end], s.options.Repo+"/", "./"), -1) {
		if filepath.IsAbs(match[1]) || !filepath.IsLocal(filepath.Join("cookbooks", "name", "files", match[1])) {
			return false
		}
	}
	return true
}

// secret gives a stand-in that is the same in every trial, and changes when the encrypted file does.
func (s *standIns) secret(name string) ([]byte, error) {
	sealed, err := fs.ReadFile(s.options.Trust.FS(s.options.Repo), "secrets/"+name+filepath.Ext(secrets.File(name)))
	if err != nil {
		return nil, s.unreadable(name, err)
	}
	call, sum := "secret("+strconv.Quote(name)+")", sha256.Sum256(append(sealed, name...))
	s.asked = append(s.asked, call)
	// The number can be a port, and is too long to be masked in other text by chance.
	return []byte(s.spell(call, "standin"+hex.EncodeToString(sum[:5])[:9], 20000+int(sum[0])<<7+int(sum[1]>>1))), nil
}

func (s *standIns) unreadable(name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the secret %q: %w", name, err)
	}
	var known []string
	if !s.options.Trust.Excludes(filepath.Join(s.options.Repo, "secrets")) {
		known, _ = secrets.Open(s.options.Repo, "").List() // It only serves the suggestion.
	}
	return fmt.Errorf("%w %q%s", secrets.ErrMissing, name, cmp.Or(diag.Suggest(name, known), "; make it with `agent secret set "+name+"`"))
}

const unknownMark = "(unknown)"

var (
	standInWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(unknown|standin)[0-9a-f]{9}`) })
	// standInFields finds a stand-in of the shape asFields, or a part of one that a recipe has cut at a slash.
	standInFields = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:` + fieldsHead + `/\d+/\d+/)? -\d+- (\w{16})(?:(?:\n|\\n)` + fieldsHead + `(?:/\d+/\d+/ -\d+- \w{16})?)*`)
	})
)

const fieldsHead = `\d+(?:\.\d+){3}(?: \d+){7} (?::\d+){6}: [,\d]+ =\d+= `

// markStandIns puts a plain mark in place of each stand-in.
func markStandIns(text string) string {
	if lower := strings.ToLower(text); !strings.Contains(lower, "unknown") && !strings.Contains(lower, "standin") {
		return text
	}
	text = standInFields().ReplaceAllString(text, "$1")
	return standInWord().ReplaceAllStringFunc(text, func(word string) string {
		if strings.EqualFold(word[:1], "u") {
			return unknownMark
		}
		return redact.Mask
	})
}
