package lookup

import (
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoderFor reads the option encoding, whose names are Python's. A byte order mark outranks it.
func decoderFor(name string) (transform.Transformer, error) {
	var decoder transform.Transformer
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "", "utf8", "utf8sig", "ascii":
		return transform.Nop, nil
	case "utf16":
		// Without a mark, any file at all would decode, to nonsense.
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
	case "utf16le":
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case "utf16be":
		decoder = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case "latin1", "iso88591":
		decoder = charmap.ISO8859_1.NewDecoder()
	case "cp1252", "windows1252":
		decoder = charmap.Windows1252.NewDecoder()
	default:
		return nil, misuse("the encoding %q is not supported; use utf-8, utf-16, utf-16-le, utf-16-be, latin-1 or cp1252", name)
	}
	return unicode.BOMOverride(decoder), nil
}
