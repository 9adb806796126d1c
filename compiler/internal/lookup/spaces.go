package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agentd/converger/diag"
)

var errOuterSpace = errors.New("one has a space at its start or end; delete it")

// looksLike reports whether two names differ, but only by characters that a reader cannot see.
func looksLike(a, b string) bool {
	seenA, _ := diag.Visible(a)
	seenB, _ := diag.Visible(b)
	return a != b && strings.TrimSpace(seenA) == strings.TrimSpace(seenB)
}

// lookalikeError explains why the name that is written in a file is not the one that it looks like.
func lookalikeError(kind, written, wanted string) error {
	_, invisible := diag.Visible(written + wanted)
	cause := cmp.Or(invisible, errOuterSpace)
	return fmt.Errorf("the %s %q only looks like %q: %w", kind, written, wanted, cause)
}
