package redact

import (
	"iter"
	"strings"
)

// Message is Text for what is only read by people: errors, logs, output and values. It also masks
// derived text, and the piece of a secret that a program has quoted or cut short.
func (r *Redactor) Message(text string) string {
	r.Recall(text)
	if r.isPlainlyHarmless(text) {
		return text
	}
	return mask(text, r.spans(text), r.derived.find(text), r.quotedPieces(text), r.shortenedPieces(text))
}

// quotedPieces yields what stands between two like quotes, if it is part of a secret.
func (r *Redactor) quotedPieces(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, quote := range []string{`"`, "'", "`"} {
			start := 0
			for piece := range strings.SplitSeq(text, quote) {
				end := start + len(piece)
				if start > 0 && end < len(text) && r.isPiece(piece) && !yield(start, end) {
					return
				}
				start = end + len(quote)
			}
		}
	}
}

func (r *Redactor) isPiece(text string) bool {
	if len(text) < shortestPiece {
		return false
	}
	for secret := range r.added {
		if !strings.Contains(secret, text) {
			continue
		}
		// A secret that is a whole document also has ordinary words in it, such as its keys.
		if isSecret, isNamed := secrecyOfFields(secret)[text]; isSecret || !isNamed && (!isWord(text) || !strings.ContainsAny(secret, "\"\n")) {
			return true
		}
	}
	return false
}

// shortenedPieces yields the start of a secret that ends in an ellipsis.
func (r *Redactor) shortenedPieces(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, ellipsis := range []string{"...", "…"} {
			offset := 0
			for before := range strings.SplitSeq(text, ellipsis) {
				end := offset + len(before)
				if end == len(text) {
					break
				}
				if size := r.longestStartAtEnd(before); size > 0 && !yield(end-size, end) {
					return
				}
				offset = end + len(ellipsis)
			}
		}
	}
}

// longestStartAtEnd measures the longest start of a secret with which text ends.
func (r *Redactor) longestStartAtEnd(text string) (longest int) {
	for secret := range r.added {
		for size := min(len(secret), len(text), longestTraced); size > longest && size >= shortestPiece; size-- {
			if strings.HasSuffix(text, secret[:size]) {
				longest = size
			}
		}
	}
	return longest
}

// Around widens a place where text is to be cut until it splits no secret: whoever keeps the start
// of text cuts at start, and whoever keeps its end cuts at end. Half a secret would not be recognised later.
func (r *Redactor) Around(text string, at int) (start, end int) {
	window := func(reach int) (int, string) {
		from := max(0, at-reach)
		return from, text[from:min(len(text), at+reach)]
	}
	_, near := window(longestTraced)
	r.Recall(near)
	from, near := window(longestTraced + 2*max(r.longest, r.derived.longest))
	hidden := hiddenBytes(near, r.spans(near), r.derived.find(near))
	start, end = at-from, at-from
	if hidden == nil || start == 0 || end == len(hidden) || !hidden[start-1] || !hidden[end] {
		return at, at
	}
	for start > 0 && hidden[start-1] {
		start--
	}
	for end < len(hidden) && hidden[end] {
		end++
	}
	return from + start, from + end
}
