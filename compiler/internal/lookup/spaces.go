package lookup

import (
	"fmt"
	"strings"
)

// plainSpaces undoes what word processors, spreadsheets and web pages put in place of a space.
var plainSpaces = strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ", "\u3000", " ", "\u200b", "", "\ufeff", "")

// looksLike reports whether two names differ, but only by spaces that a reader cannot see.
func looksLike(a, b string) bool {
	return a != b && strings.TrimSpace(plainSpaces.Replace(a)) == strings.TrimSpace(plainSpaces.Replace(b))
}

// oddSpace names the first character of text that looks like a plain space or like nothing, if there is one.
func oddSpace(text string) (name string, found bool) {
	for _, r := range text {
		switch r {
		case '\u00a0', '\u2007', '\u202f':
			return fmt.Sprintf("a no-break space (%U)", r), true
		case '\u3000', '\u200b', '\ufeff':
			return fmt.Sprintf("a wide or invisible space (%U)", r), true
		}
	}
	return "", false
}

// lookalikeError explains why the name that is written in a file is not the one that it looks like.
func lookalikeError(kind, written, wanted string) error {
	cause, found := oddSpace(written + wanted)
	if !found {
		cause = "a space at its start or end"
	}
	return fmt.Errorf("the %s %q differs from %q only by %s; retype the one that is wrong", kind, written, wanted, cause)
}
