package filters

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"agentd/compiler/internal/jinja/py"
)

const (
	longestMatch       = 5 * time.Second
	longestPattern     = 64 << 10
	mostCachedPatterns = 256
	visitsPerMatch     = 20
)

// pattern is a regular expression in Python's dialect. Go's regexp has no lookaround, and gives
// $, \w and empty matches other meanings, so this builds on regexp2.
type pattern struct {
	re *regexp2.Regexp
	// advancing is re, held to a match that starts where the search does and is not empty.
	advancing *regexp2.Regexp
	// groups numbers the named groups.
	groups map[string]int
}

type patternKey struct {
	source  string
	options regexp2.RegexOptions
}

var patterns struct {
	sync.Mutex
	cache map[patternKey]*pattern
}

// compile reads the arguments pattern or regex, ignorecase and multiline.
func compile(parameter string, a *py.Args) (*pattern, error) {
	key := patternKey{source: a.Text(parameter, "")}
	if a.Bool("ignorecase", false) {
		key.options |= regexp2.IgnoreCase
	}
	if a.Bool("multiline", false) {
		key.options |= regexp2.Multiline
	}
	patterns.Lock()
	defer patterns.Unlock()
	if p := patterns.cache[key]; p != nil {
		return p, nil
	}
	if len(key.source) > longestPattern {
		return nil, fmt.Errorf("the pattern is longer than %d KiB", longestPattern>>10)
	}
	t := translator{rest: key.source, groups: map[string]int{}}
	if err := t.run(); err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(t.out.String(), key.options)
	if err != nil {
		return nil, err
	}
	// The line break ends a comment of a verbose pattern, and (?x) hides it from any other.
	advancing, err := regexp2.Compile(`\G(?:`+t.out.String()+"(?x)\n"+`)(?!\G)`, key.options)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout, advancing.MatchTimeout = longestMatch, longestMatch
	if patterns.cache == nil || len(patterns.cache) == mostCachedPatterns {
		patterns.cache = map[patternKey]*pattern{}
	}
	patterns.cache[key] = &pattern{re, advancing, t.groups}
	return patterns.cache[key], nil
}

// matches calls visit for each match in text until it returns false.
func (p *pattern) matches(meter *py.Meter, text string, visit func(*regexp2.Match) bool) error {
	if !utf8.ValidString(text) {
		return errors.New("the text is not valid UTF-8")
	}
	characters := []rune(text)
	match, err := p.re.FindRunesMatch(characters)
	for match != nil && visit(match) {
		if err := cmp.Or(meter.Visit(visitsPerMatch), meter.Stopped()); err != nil {
			return err
		}
		match, err = p.next(characters, match)
	}
	if err != nil {
		// The library's message quotes the text, which may be long or secret.
		return fmt.Errorf("matching takes longer than %v; avoid nested repeats such as (a+)+", longestMatch)
	}
	return meter.Stopped()
}

// next follows Python, which after an empty match tries for a longer one at the same place.
func (p *pattern) next(text []rune, previous *regexp2.Match) (*regexp2.Match, error) {
	at := previous.Index + previous.Length
	if previous.Length == 0 {
		if at == len(text) {
			return nil, nil
		}
		if match, err := p.advancing.FindRunesMatchStartingAt(text, at); match != nil || err != nil {
			return match, err
		}
		at++
	}
	return p.re.FindRunesMatchStartingAt(text, at)
}

func (p *pattern) first(meter *py.Meter, text string) (found *regexp2.Match, err error) {
	err = p.matches(meter, text, func(match *regexp2.Match) bool {
		found = match
		return false
	})
	return found, err
}

// group turns the name or number of a group into its number.
func (p *pattern) group(name string) (int, error) {
	if number, found := p.groups[name]; found {
		return number, nil
	}
	if number, err := strconv.Atoi(name); err == nil && 0 <= number && number < len(p.re.GetGroupNumbers()) {
		return number, nil
	}
	return 0, fmt.Errorf("the pattern has no group %q", name)
}

// translator rewrites the spellings that Python and regexp2 do not share.
type translator struct {
	rest    string
	out     strings.Builder
	inClass bool
	opened  int
	groups  map[string]int
}

func (t *translator) replace(from, to string) (found bool) {
	if t.rest, found = strings.CutPrefix(t.rest, from); found {
		t.out.WriteString(to)
	}
	return found
}

func (t *translator) keep(text string) bool { return t.replace(text, text) }

func (t *translator) run() (err error) {
	for t.rest != "" && err == nil {
		switch {
		case t.rest[0] == '\\':
			err = t.escape()
		case t.inClass && (strings.HasPrefix(t.rest, "[:") && strings.Contains(t.rest, ":]")):
			err = errors.New(`classes such as [[:digit:]] are not supported; write \d or a range`)
		case t.inClass:
			if t.inClass = t.rest[0] != ']'; !t.replace("[", `\[`) {
				t.keep(t.rest[:1])
			}
		case t.keep("["):
			t.inClass = true
			t.keep("^")
			t.replace("]", `\]`)
		case t.rest[0] == '(':
			err = t.openGroup()
		case strings.HasPrefix(t.rest, "{,") && strings.HasPrefix(strings.TrimLeft(t.rest[2:], "0123456789"), "}"):
			t.replace("{,", "{0,")
		default:
			t.keep(t.rest[:1])
		}
	}
	return err
}

func (t *translator) escape() error {
	escape := py.Head(t.rest, 2)
	switch r, _ := utf8.DecodeRuneInString(escape[1:]); {
	case len(escape) == 1:
		return errors.New("the pattern ends in a backslash")
	case r == 'Z':
		t.replace(escape, `\z`)
	case strings.ContainsRune("_<>'", r) || r >= utf8.RuneSelf:
		t.replace(escape, escape[1:])
	case strings.ContainsRune("ceGkpPz", r):
		return fmt.Errorf("the escape %s does not exist in Python's patterns", escape)
	default:
		t.keep(escape)
	}
	return nil
}

// openGroup drops the names of groups, because regexp2 would number those last.
func (t *translator) openGroup() error {
	switch {
	case t.replace("(?P<", "("):
		var name string
		name, t.rest, _ = strings.Cut(t.rest, ">")
		t.opened++
		t.groups[name] = t.opened
	case t.replace("(?P=", ""):
		var name string
		name, t.rest, _ = strings.Cut(t.rest, ")")
		if t.groups[name] == 0 {
			return fmt.Errorf("the pattern has no group %q", name)
		}
		fmt.Fprintf(&t.out, `(?:\%d)`, t.groups[name])
	case t.keep("(?<=") || t.keep("(?<!") || t.keep("(?("):
	case t.keep("(?<") || t.keep("(?'"):
		return errors.New("a named group is written (?P<name>...)")
	case t.keep("(?"):
	default:
		t.keep("(")
		t.opened++
	}
	return nil
}
