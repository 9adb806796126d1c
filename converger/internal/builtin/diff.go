package builtin

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// largestDiffed also bounds the time: the search gives up on a minimal diff at a fixed depth.
const (
	largestDiffed = 1 << 20
	longestDiff   = 64 << 10
)

// contentChange also returns the whole texts, for the engine to search for secrets.
func contentChange(from, to host.Content) (change event.Change, texts []string, err error) {
	change = event.Change{Property: "content", From: from.Digest, To: to.Digest}
	for _, side := range []host.Content{from, to} {
		text, loaded, err := side.Load(largestDiffed)
		if err != nil {
			return change, nil, err
		}
		if loaded {
			texts = append(texts, text)
		}
	}
	if len(texts) == 2 && isDiffable(texts[0]) && isDiffable(texts[1]) {
		change.Diff, err = Diff(texts[0], texts[1])
	}
	return change, texts, err
}

func wantContent(ctx *resource.Context, content host.Content) resource.Want {
	if ctx.Content != nil {
		ctx.Content(content)
	}
	return resource.Want{Property: "content", Value: content.Digest}
}

// DiffableText returns content that Diff can compare.
func DiffableText(content host.Content) (text string, ok bool) {
	text, loaded, err := content.Load(largestDiffed)
	return text, loaded && err == nil && isDiffable(text)
}

func isDiffable(text string) bool {
	return len(text) <= largestDiffed && strings.IndexByte(text, 0) < 0 && utf8.ValidString(text)
}

// Diff has no file headers, and is cut between lines.
func Diff(before, after string) (string, error) {
	var hunks string
	var err error
	if before == "" && strings.HasSuffix(after, "\n") {
		hunks = creation(after)
	} else {
		hunks, err = udiff.ToUnified("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
		hunks = hunks[max(0, strings.Index(hunks, "@@")):]
	}
	if len(hunks) <= longestDiff {
		return hunks, err
	}
	end := strings.LastIndexByte(hunks[:longestDiff], '\n') + 1
	return fmt.Sprintf("%s\\ %d more lines left out\n", hunks[:end], strings.Count(hunks[end:], "\n")), err
}

// creation is the diff of a new file, which a first run makes by the thousand.
func creation(text string) string {
	lines := ""
	if count := strings.Count(text, "\n"); count > 1 {
		lines = "," + strconv.Itoa(count)
	}
	return "@@ -0,0 +1" + lines + " @@\n+" + strings.ReplaceAll(text[:len(text)-1], "\n", "\n+") + "\n"
}
