package system

import (
	"testing"

	"agentd/converger/redact"
)

func TestOneLongLineIsCutBetweenWords(t *testing.T) {
	none := redact.New(nil)
	if got := firstPart("one two three four\n", 6, none) + "|" + lastPart("one two three four\n", 8, none); got != "one|four\n" {
		t.Errorf("got %q", got)
	}
}
