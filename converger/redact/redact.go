// Package redact keeps secrets out of text. Everything that a run prints or stores passes through it.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"iter"
	"net/url"
	"strings"

	"agentd/converger/value"
)

// Mask stands where a secret was.
const Mask = "(sensitive)"

// Redactor knows one run's secrets. Passwords in URLs are secret without being added.
// It is for one goroutine.
type Redactor struct {
	mac hash.Hash
	// last is the latest fingerprint of a short text. Each change asks for that of its digest several times in a row.
	last struct{ text, fingerprint string }
	// added holds the secrets, and textSet their spellings.
	added map[string]bool
	textSet
	// hasPhrase says that some secret is a line of several words, which a program may wrap.
	hasPhrase bool
	derived   derivedTexts
	uses      int
	traces    *traces
	standIns  bool
}

// New returns a Redactor whose fingerprints depend on key.
func New(key []byte) *Redactor {
	return &Redactor{mac: hmac.New(sha256.New, key), added: map[string]bool{}}
}

// ForStandIns returns a Redactor for a test whose secrets are all made up. It follows them as any other does, so
// that resources behave the same, but Text and Message mask nothing.
func ForStandIns() *Redactor {
	r := New(nil)
	r.standIns = true
	return r
}

// Add makes every string and number in v a secret. A map's keys stay readable.
func (r *Redactor) Add(v any) {
	switch v := v.(type) {
	case nil, bool, value.Func:
	case []any:
		for _, item := range v {
			r.Add(item)
		}
	case map[string]any:
		for _, item := range v {
			r.Add(item)
		}
	default:
		secret, _ := value.Scalar(v)
		r.uses++
		if r.added[secret] {
			return
		}
		r.added[secret] = true
		line := strings.TrimSpace(secret)
		r.hasPhrase = r.hasPhrase || strings.ContainsAny(line, " \t") && !strings.Contains(line, "\n")
		forms := spellings(secret)
		r.index(forms...)
		if r.traces != nil && len(line) >= shortestTraced {
			r.traces.leave(forms)
		}
	}
}

// Derive makes text, which was computed from a secret, a secret as a whole and for this run only.
func (r *Redactor) Derive(text string) {
	r.uses++
	r.index(text, strings.TrimSpace(text))
}

// Uses counts the times that a secret was added or used. If it grows while something is computed,
// the result may hold a secret in a form that no spelling matches.
func (r *Redactor) Uses() int { return r.uses }

// Use notes that v goes into what is being computed.
func (r *Redactor) Use(v any) {
	if r.Holds(v) {
		r.uses++
	}
}

// Fingerprint is a keyed hash of text, which tells whether a secret changed but not what it is.
func (r *Redactor) Fingerprint(text string) string {
	const size, longestKept = 12, 128
	if text == r.last.text && r.last.fingerprint != "" {
		return r.last.fingerprint
	}
	r.mac.Reset()
	r.mac.Write([]byte(text))
	fingerprint := hex.EncodeToString(r.mac.Sum(nil)[:size])
	if len(text) <= longestKept {
		r.last.text, r.last.fingerprint = text, fingerprint
	}
	return fingerprint
}

// Contains reports whether text holds a secret.
func (r *Redactor) Contains(text string) bool {
	for range r.spans(text) {
		return true
	}
	return false
}

// Reveals reports whether v holds a secret or is a telling part of one.
func (r *Redactor) Reveals(v any) bool {
	reveals := false
	value.MapText(v, func(text string) string {
		r.Recall(text)
		if text = strings.TrimSpace(text); len(text) >= shortestPiece {
			for secret := range r.known {
				reveals = reveals || strings.Contains(secret, text)
			}
		}
		return text
	})
	return reveals || r.Holds(v)
}

// Text returns text with each secret masked. Secrets that overlap become one mask.
func (r *Redactor) Text(text string) string {
	r.Recall(text)
	if r.isPlainlyHarmless(text) {
		return text
	}
	return mask(text, r.spans(text))
}

// isPlainlyHarmless spares the search, and its allocations, in a run that knows no secret. Only a URL could then hold one.
func (r *Redactor) isPlainlyHarmless(text string) bool {
	return r.standIns || len(r.added)+len(r.known)+len(r.derived.known) == 0 && !strings.Contains(text, "://")
}

// Value returns v, as value.Plain does, with secrets and derived text masked.
func (r *Redactor) Value(v any) any {
	switch v := v.(type) {
	case int64, float64:
		if r.Holds(v) {
			return Mask
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = r.Value(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, item := range v {
			fields[r.Text(key)] = r.Value(item)
		}
		return fields
	}
	return value.MapText(v, func(text string) string {
		r.Recall(text)
		return r.maskAll(text)
	})
}

// spans yields the start and end of each secret in text.
func (r *Redactor) spans(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if urlPasswords(text, yield) && len(r.known) > 0 && r.scan(text, yield) && r.scanWrapped(text, yield) && r.hasPhrase {
			r.scanReflowed(text, yield)
		}
	}
}

// urlPasswords yields the password of each scheme://user:password@host.
func urlPasswords(text string, yield func(int, int) bool) bool {
	for offset := 0; ; {
		found := strings.Index(text[offset:], "://")
		if found < 0 {
			return true
		}
		offset += found + len("://")
		authority := text[offset:]
		if end := strings.IndexAny(authority, "/ \t\r\n\"<>"); end >= 0 {
			authority = authority[:end]
		}
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon >= 0 && colon+1 < at && !yield(offset+colon+1, offset+at) {
			return false
		}
	}
}

// Learn adds the passwords of the URLs in text, so that they are secret outside those URLs too.
// They leave no traces, since some are only examples in a comment. If text is one URL, the
// parameters of its query that are named like a credential are added too.
func (r *Redactor) Learn(text string) {
	// A shorter one is more likely a placeholder, such as %s, and would mask unrelated words.
	const shortest = 6
	if address, query, found := strings.Cut(text, "?"); found && isWebAddress(address) && !strings.Contains(query, "\n") {
		for parameter := range strings.SplitSeq(query, "&") {
			if name, token, _ := strings.Cut(parameter, "="); len(token) >= shortest && isCredentialName(name) {
				// With its name, so that a value that is an ordinary word stays readable elsewhere.
				r.index(parameter)
			}
		}
	}
	urlPasswords(text, func(start, end int) bool {
		if password := text[start:end]; len(password) >= shortest && password != Mask && !r.known[password] {
			r.index(spellings(password)...)
			if decoded, err := url.PathUnescape(password); err == nil && decoded != password && len(decoded) >= shortest {
				r.index(spellings(decoded)...)
			}
		}
		return true
	})
}
