package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shape is the form of a stand-in. A recipe that parses an answer needs one that it can parse.
type shape int

const (
	asWord shape = iota
	asObject
	asNumber
	asFields
	// A call is not tried in the rarer shapes from here on, unless one of the others made a difference.
	asList
	asAddress
	asPath
	asURL
	asChecksum
	shapeCount
)

// shapes holds the shape of each call of one node, at both versions.
type shapes struct {
	byCall map[string]shape
	// keys holds each key that the node's scripts and templates read from any map, and the keys that they read below it.
	keys map[string]map[string]bool
}

func (s *shapes) spell(call, word string, number int) string {
	switch s.byCall[call] {
	case asObject:
		return s.object(word)
	case asNumber:
		return strconv.Itoa(number)
	case asFields:
		return strings.Repeat(strings.ReplaceAll("N.N.N.N N N N N N N N :N:N:N:N:N:N: ,N,N,N, =N= /N/N/ -N- "+word+"\n", "N", strconv.Itoa(number)), 3)
	case asList:
		return "[" + s.object(word) + "]"
	case asAddress:
		return fmt.Sprintf("192.0.2.%d", number%250)
	case asPath:
		return "/" + word
	case asURL:
		return "https://" + word + ".invalid/"
	case asChecksum:
		return fmt.Sprintf("%x", sha256.Sum256([]byte(word)))
	}
	return word
}

// object is JSON that has whichever key a recipe may ask of it.
func (s *shapes) object(word string) string {
	const deepest = 3
	var below func(key string, depth int) any
	below = func(key string, depth int) any {
		if depth > 0 && (len(s.keys[key]) == 0 || depth == deepest) {
			return word
		}
		fields := map[string]any{}
		for inner := range s.keys[key] {
			fields[inner] = below(inner, depth+1)
		}
		return fields
	}
	text, _ := json.Marshal(below("", 0)) // It holds only maps and strings.
	return string(text)
}

var (
	keyChain = regexp.MustCompile(`(\w*)((?:\.[A-Za-z_]\w*|\[["'][^"'\n]+["']\])+)(\(?)`)
	keyStep  = regexp.MustCompile(`\.(\w+)|\[["']([^"'\n]+)["']\]`)
)

// learnKeys adds those that a script or template reads, and reports whether any is new.
func (s *shapes) learnKeys(text string) (grew bool) {
	add := func(outer, key string) {
		if s.keys[outer] == nil {
			s.keys[outer] = map[string]bool{}
		}
		grew, s.keys[outer][key] = grew || !s.keys[outer][key], true
	}
	for _, chain := range keyChain.FindAllStringSubmatchIndex(text, -1) {
		outer, steps := text[chain[2]:chain[3]], keyStep.FindAllStringSubmatch(text[chain[4]:chain[5]], -1)
		// A dot in a path, as in "/etc/db.conf", reads no key.
		if slices.Contains([]string{"node", "default", "override"}, outer) || chain[0] > 0 && strings.ContainsRune(`/"-`, rune(text[chain[0]-1])) {
			continue
		}
		if isCall := chain[7] > chain[6]; isCall {
			steps = steps[:len(steps)-1]
		}
		for _, step := range steps {
			key := step[1] + step[2]
			add("", key)
			add(outer, key)
			outer = key
		}
	}
	return grew
}

// settle finds shapes with which both versions get as far as they can, and returns the zero trial with those.
func (c *comparison) settle() pair {
	const mostRounds = 40
	p := c.try(trial{})
	for range mostRounds {
		grew := false
		if len(p.to.asked)+len(p.from.asked) > 0 && (len(c.shapes.byCall) > 0 || len(p.to.failures)+len(p.from.failures) > 0) {
			for _, text := range p.texts() {
				grew = c.shapes.learnKeys(text) || grew
			}
		}
		if !(grew && len(c.shapes.byCall) > 0 || c.mend(p.to) || c.mend(p.from)) {
			break
		}
		p = c.try(trial{})
	}
	return p
}

// mend looks for a call whose stand-in, in another shape, lets a survey get further. On the way it excuses each
// failure whose words change with a stand-in.
func (c *comparison) mend(failed *survey) bool {
	for _, call := range failed.suspects() {
		was, matters := c.shapes.byCall[call], false
		for other := asObject; other < shapeCount && (other < asList || matters); other++ {
			c.shapes.byCall[call] = other
			again := c.survey(failed.version, trial{})
			if slices.Compare(again.progress(), failed.progress()) > 0 {
				return true
			}
			for key, text := range failed.failures {
				if now := again.failures[key]; now != text {
					matters = true
					c.excused[text] = c.excused[text] || placeOf(now) == placeOf(text)
				}
			}
		}
		if c.shapes.byCall[call] = was; was == asWord {
			delete(c.shapes.byCall, call)
		}
	}
	return false
}

// placeOf is the start of an error, which says where it is.
func placeOf(failure string) string {
	place, _, _ := strings.Cut(failure, ": ")
	return place
}

// suspects lists the calls whose answers may have caused a failure, the likeliest first.
func (s *survey) suspects() (calls []string) {
	const most = 12
	if len(s.failures) == 0 {
		return nil
	}
	asked := slices.Clone(s.asked)
	for _, r := range s.requests {
		if r.Err != nil {
			asked = append(asked, r.HostCalls...)
		}
	}
	for _, call := range slices.Backward(asked) {
		hasText := call != clockCall && !strings.HasPrefix(call, "exists(")
		if hasText && len(calls) < most && !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	return calls
}

var errorLine = regexp.MustCompile(`^[^:\n]*:(\d+)(?::(\d+))?`)

// progress orders surveys of one version by how far they got.
func (s *survey) progress() []int {
	progress := []int{0, len(s.requests) - len(s.failures), 0, 0}
	if s.compiled() {
		progress[0] = 1
	}
	for _, text := range s.failures {
		for i, digits := range append(errorLine.FindStringSubmatch(text), "")[1:] {
			if n, err := strconv.Atoi(digits); err == nil {
				progress[2+i] += n
			}
		}
	}
	return progress
}
