package redact

import (
	"iter"
	"strings"
)

// textSet finds its members in a text. The zero value is empty.
type textSet struct {
	known map[string]bool
	// Members are indexed by their first two bytes, so that a scan costs the same however many there are.
	starts  [256]bool
	byHead  map[string][]string
	longest int
}

func (s *textSet) index(members ...string) {
	if s.known == nil {
		s.known, s.byHead = map[string]bool{}, map[string][]string{}
	}
	for _, member := range members {
		if strings.TrimSpace(member) != "" && !s.known[member] {
			head := member[:min(2, len(member))]
			s.known[member], s.starts[member[0]] = true, true
			s.byHead[head] = append(s.byHead[head], member)
			s.longest = max(s.longest, len(member))
		}
	}
}

// scan yields the start and end of each member in text. It returns false if yield did.
func (s *textSet) scan(text string, yield func(int, int) bool) bool {
	if len(s.known) == 0 {
		return true
	}
	for i := range len(text) {
		if !s.starts[text[i]] {
			continue
		}
		for size := 1; size <= min(2, len(text)-i); size++ {
			for _, member := range s.byHead[text[i:i+size]] {
				if strings.HasPrefix(text[i:], member) && !yield(i, i+len(member)) {
					return false
				}
			}
		}
	}
	return true
}

func (s *textSet) find(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) { s.scan(text, yield) }
}

func (s *textSet) isIn(text string) bool {
	return !s.scan(text, func(int, int) bool { return false })
}

// hiddenBytes marks the bytes of text that lie in any of the spans. It returns nil if there are none.
func hiddenBytes(text string, spans ...iter.Seq2[int, int]) (hidden []bool) {
	for _, each := range spans {
		for start, end := range each {
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := start; i < end; i++ {
				hidden[i] = true
			}
		}
	}
	return hidden
}

// mask replaces the spans of text. Those that overlap become one mask.
func mask(text string, spans ...iter.Seq2[int, int]) string {
	hidden := hiddenBytes(text, spans...)
	if hidden == nil {
		return text
	}
	var b strings.Builder
	for i := range hidden {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(Mask)
		}
	}
	return b.String()
}
