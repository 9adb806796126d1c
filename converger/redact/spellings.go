package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// shortestPiece is the least length at which part of a secret, or of its encoding, gives it away.
// Shorter pieces would mask unrelated text.
const shortestPiece = 6

// spellings lists the forms in which programs commonly repeat a secret.
func spellings(secret string) []string {
	const base64LineLength = 76
	trimmed := strings.TrimSpace(secret)
	// The second is what is left when a tool's complaint is put on one line.
	forms := []string{secret, strings.Join(strings.Fields(secret), " ")}
	for _, whole := range slices.Compact([]string{secret, trimmed}) {
		forms = append(forms, escaped(whole)...)
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)), hex.EncodeToString([]byte(whole)))
	}
	pieces := strings.Split(trimmed, "\n")
	// Inside a longer base64 text, a secret has one of three alignments, and its neighbours blur its ends.
	for skip := range min(3, len(trimmed)) {
		aligned := []byte(trimmed[skip:])
		aligned = aligned[:len(aligned)/3*3]
		pieces = append(pieces, base64.StdEncoding.EncodeToString(aligned), base64.URLEncoding.EncodeToString(aligned))
	}
	for encoded := base64.StdEncoding.EncodeToString([]byte(secret)); encoded != ""; {
		line := encoded[:min(base64LineLength, len(encoded))]
		pieces, encoded = append(pieces, line), encoded[len(line):]
	}
	for _, piece := range pieces {
		if piece = strings.TrimSpace(piece); len(piece) >= shortestPiece {
			forms = append(forms, piece)
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// escaped includes the usual nesting: JSON in a shell word, and either in a message that quotes it.
func escaped(secret string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	marshalled, _ := json.Marshal(secret)
	goJSON := unquote(string(marshalled))
	plainJSON := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(goJSON)
	inURL := url.QueryEscape(secret)
	forms := []string{
		goJSON, strings.ReplaceAll(plainJSON, "/", `\/`), html.EscapeString(secret), inURL, strings.ReplaceAll(inURL, "+", "%20"),
		// Jinja2's tojson, urlencode and printed lists.
		strings.ReplaceAll(asciiJSON(goJSON), "'", `\u0027`), strings.NewReplacer("+", "%20", "%2F", "/").Replace(inURL),
		strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(secret), strings.ReplaceAll(secret, `\`, `\\`),
	}
	for _, inner := range slices.Compact([]string{secret, plainJSON, asciiJSON(plainJSON)}) {
		for _, apostrophe := range []string{"'", `'\''`, `'"'"'`, "''"} {
			word := strings.ReplaceAll(inner, "'", apostrophe)
			forms = append(forms, word, unquote(strconv.Quote(word)))
		}
	}
	return append(forms, inXML(secret)...)
}

// inXML spells a secret as an element's text and as an attribute, in UTF-8 and in an ASCII file.
func inXML(secret string) (forms []string) {
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(secret)
	for _, more := range []string{"", "\"\n\t"} {
		for _, ascii := range []bool{false, true} {
			var b strings.Builder
			for _, r := range text {
				if r == '\r' || r == 0x2028 || r >= 0x7f && (r <= 0x9f || ascii) || strings.ContainsRune(more, r) {
					fmt.Fprintf(&b, "&#%d;", r)
				} else {
					b.WriteRune(r)
				}
			}
			forms = append(forms, b.String())
		}
	}
	return append(forms, strings.ReplaceAll(text, `"`, "&quot;"), strings.NewReplacer(`"`, "&quot;", "'", "&apos;").Replace(text))
}

// asciiJSON escapes as Python's json module does.
func asciiJSON(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
