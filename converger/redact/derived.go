package redact

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/value"
)

// Derived text is what a script or template has made of a secret, such as its upper case or one of
// its fields. It is weaker evidence than a secret, since a field may be no more than a host's name.
// So it is masked in messages and values, but not in names and paths, which identify things from
// one run to the next.

const (
	// Past these limits a run's further derived text is not masked, though its diffs are still withheld.
	mostDerived     = 20_000
	mostDerivedWork = 1 << 30
	// searchCost is roughly how much more it costs to search a byte for every secret than for one text.
	searchCost = 16
	// A shorter text is searched again rather than remembered.
	shortestRemembered = 256
)

// derivedTexts is what one run has derived.
type derivedTexts struct {
	textSet
	// work counts the bytes that were compared in order to fill it.
	work int
	// recent keeps a loop over one long text from searching all of it in each turn.
	recent [4]verdict
}

// verdict says whether a text held a secret when so many spellings were known.
type verdict struct {
	text      string
	holds     bool
	spellings int
}

// IsEmpty reports whether no secret has been added yet.
func (r *Redactor) IsEmpty() bool { return len(r.known) == 0 }

// Transformed notes that a function was given the texts from, and returned the texts to. If it was
// given a secret, that is a use, and each result in which no secret can be recognised becomes derived text.
func (r *Redactor) Transformed(from, to []string) {
	if !slices.ContainsFunc(from, r.isTainted) {
		if len(to) == 1 {
			r.remember(to[0], false)
		}
		return
	}
	r.uses++
	if r.derived.work > mostDerivedWork || !slices.ContainsFunc(to, func(text string) bool { return len(text) >= shortestPiece }) {
		if len(to) == 1 {
			r.remember(to[0], true)
		}
		return
	}
	unchanged := make(map[string]bool, len(from))
	for _, text := range from {
		unchanged[text] = true
		r.derived.work += searchCost * len(text)
	}
	// What was there to be read beside the secret, such as another line of a file, stays readable.
	given := sync.OnceValue(func() string { return strings.Join(from, "\x00") })
	readable := sync.OnceValue(func() string { return strings.ToLower(r.maskAll(given())) })
	carried := sync.OnceValue(func() string { return r.longestDerived(given()) })
	fields := sync.OnceValue(func() map[string]bool { return secrecyOfFields(given()) })
	for _, text := range to {
		if len(text) < shortestPiece || unchanged[text] {
			continue
		}
		if secret, isNamed := fields()[text]; isNamed && !secret || !isNamed && len(to) > 1 && isWord(text) {
			continue
		}
		if r.isIn(text) || carried() != "" && strings.Contains(text, carried()) {
			continue
		}
		for line := range strings.Lines(text) {
			r.derived.work += len(readable())
			if line = strings.TrimSpace(line); r.derived.work <= mostDerivedWork && !strings.Contains(readable(), strings.ToLower(line)) {
				r.addDerived(line)
			}
		}
	}
}

// longestDerived returns the longest derived text in a function's input, or "" if that holds a
// secret itself. A result needs no masking of its own if it has all of that text, but does if it
// has only some shorter piece that was derived earlier.
func (r *Redactor) longestDerived(given string) (longest string) {
	if r.isIn(given) {
		return ""
	}
	for start, end := range r.derived.find(given) {
		if end-start > len(longest) {
			longest = given[start:end]
		}
	}
	return longest
}

// Taint makes text, which was computed from a secret in some unknown way, derived text. It passes
// over a text of several lines, most of which would be ordinary.
func (r *Redactor) Taint(text string) {
	if line := strings.TrimSpace(text); !isWord(line) && !strings.Contains(line, "\n") && !r.isTainted(line) {
		r.addDerived(line)
	}
}

// isWord reports whether text looks like an ordinary word, such as a user's name, which is likely
// to appear in much that is not secret.
func isWord(text string) bool {
	const longest = 12
	text = strings.TrimSpace(text)
	return len(text) <= longest && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") == ""
}

func (r *Redactor) addDerived(line string) {
	if len(line) >= shortestPiece && len(r.derived.known) < mostDerived {
		quoted := strconv.Quote(line)
		r.derived.index(line, quoted[1:len(quoted)-1], strings.ReplaceAll(line, "'", `'\''`))
	}
}

// isTainted reports whether text holds a secret that was added, or derived text.
func (r *Redactor) isTainted(text string) bool {
	for i, v := range r.derived.recent {
		if v.spellings == r.spellingCount() && v.text == text {
			// Comparing a string with itself is instant, but comparing it with a copy is not.
			r.derived.recent[i].text = text
			return v.holds
		}
	}
	holds := r.isIn(text) || r.derived.isIn(text)
	r.remember(text, holds)
	return holds
}

func (r *Redactor) spellingCount() int { return len(r.known) + len(r.derived.known) }

func (r *Redactor) remember(text string, holds bool) {
	if recent := r.derived.recent[:]; len(text) >= shortestRemembered {
		copy(recent[1:], recent)
		recent[0] = verdict{text, holds, r.spellingCount()}
	}
}

// maskAll masks secrets and derived text.
func (r *Redactor) maskAll(text string) string {
	return mask(text, r.spans(text), r.derived.find(text))
}

func (r *Redactor) textHolds(text string) bool {
	mayHold := len(r.known)+len(r.derived.known) > 0 || strings.Contains(text, "://")
	return mayHold && (r.Contains(text) || r.derived.isIn(text))
}

// Holds reports whether any string or number in v holds a secret or derived text.
func (r *Redactor) Holds(v any) bool {
	switch v := v.(type) {
	case string:
		return r.textHolds(v)
	case []any:
		return slices.ContainsFunc(v, r.Holds)
	case map[string]any:
		for key, item := range v {
			if r.textHolds(key) || r.Holds(item) {
				return true
			}
		}
	default:
		if !r.IsEmpty() {
			text, _ := value.Scalar(v)
			return r.Holds(text)
		}
	}
	return false
}
