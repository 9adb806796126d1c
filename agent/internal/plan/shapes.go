package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	asPasswordHash
	asPublicKey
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
	case asPasswordHash:
		return "$6$" + word + "$" + strings.Repeat(word, 6)[:86]
	case asPublicKey:
		return "ssh-ed25519 " + base64.StdEncoding.EncodeToString([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"+word+word))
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
	keyChain = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\w*)((?:\.[A-Za-z_]\w*|\[["'][^"'\n]+["']\])+)(\(?)`)
	})
	keyStep = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(\w+)|\[["']([^"'\n]+)["']\]`) })
)

// learnKeys adds those that a script or template reads, and reports whether any is new.
func (s *shapes) learnKeys(text string) (grew bool) {
	add := func(outer, key string) {
		if s.keys[outer] == nil {
			s.keys[outer] = map[string]bool{}
		}
		grew, s.keys[outer][key] = grew || !s.keys[outer][key], true
	}
	for _, chain := range keyChain().FindAllStringSubmatchIndex(text, -1) {
		outer, steps := text[chain[2]:chain[3]], keyStep().FindAllStringSubmatch(text[chain[4]:chain[5]], -1)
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
