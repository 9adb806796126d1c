// Package charset turns the bytes of a file, as an editor saved it, into UTF-8 text. Every reader of
// data files, settings, scripts, templates, lookups and secrets uses it, so they agree on what a byte
// order mark means. Each reader words its own errors, since only it knows what the user should do.
//
// The resources that edit a host's files do not decode them, because they must write back the same bytes.
package charset

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 leaves bytes as they are, so that FirstInvalid can still point at one that is wrong.
var UTF8 = encoding.Nop

// Named returns the encoding that has this name in Python, or nil if it is not supported.
func Named(name string) encoding.Encoding {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "", "utf8", "utf8sig", "ascii":
		return UTF8
	case "utf16":
		// Without a mark, any file at all would decode, to nonsense.
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "latin1", "iso88591":
		return charmap.ISO8859_1
	case "cp1252", "windows1252":
		return charmap.Windows1252
	}
	return nil
}

// Decode returns data as UTF-8. A byte order mark decides the encoding and is dropped. Data without
// one is taken to be in the assumed encoding.
func Decode(data []byte, assumed encoding.Encoding) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(assumed.NewDecoder()), data)
	return text, err
}

// TrimMark drops UTF-8's byte order mark. It is for content that must not be decoded, since it may be binary.
func TrimMark(text string) string { return strings.TrimPrefix(text, "\ufeff") }

// UnixLines ends every line with LF, where it ended with CRLF or CR.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// FirstInvalid returns the offset of the first byte that is not valid UTF-8, or -1.
func FirstInvalid(text string) int {
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\ufffd") {
			return offset
		}
	}
	return -1
}
