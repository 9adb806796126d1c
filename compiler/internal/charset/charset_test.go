package charset

import "testing"

func TestDecode(t *testing.T) {
	for _, c := range []struct{ encoding, data, want string }{
		{"", "\xef\xbb\xbfé", "é"},
		{"", "\xff\xfe\xe9\x00", "é"},
		{"UTF-8", "\xfe\xff\x00\xe9", "é"},
		{"utf_8", "\xe9", "\xe9"},
		{"utf-16-be", "\x00\xe9", "é"},
		{"utf-16-le", "\xe9\x00", "é"},
		{"latin-1", "\xe9", "é"},
		{"latin-1", "\xef\xbb\xbfé", "é"},
		{"cp1252", "\x80", "€"},
	} {
		if got, err := Decode([]byte(c.data), Named(c.encoding)); string(got) != c.want || err != nil {
			t.Errorf("%q as %q gave %q, %v; want %q", c.data, c.encoding, got, err, c.want)
		}
	}
	if got, err := Decode([]byte("ab"), Named("utf-16")); err == nil {
		t.Errorf("UTF-16 without a mark gave %q, want an error", got)
	}
	if Named("ebcdic") != nil {
		t.Error("an unknown encoding was found")
	}
}

func TestLinesAndInvalidBytes(t *testing.T) {
	if got := UnixLines(TrimMark("\ufeffa\r\nb\r\r\nc\n")); got != "a\nb\n\nc\n" {
		t.Errorf("got %q", got)
	}
	for text, want := range map[string]int{"": -1, "é\ufffd": -1, "é\ufffd\xe9": 5} {
		if got := FirstInvalid(text); got != want {
			t.Errorf("FirstInvalid(%q) = %d, want %d", text, got, want)
		}
	}
}
