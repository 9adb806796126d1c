package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"agentd/agent"
)

// A branch's text is only ever written in a code span or a fenced block. There GitHub reads no markup or HTML,
// and makes no link, mention or emoji.

const (
	// commentRoom is in bytes. With the last paragraph it stays under GitHub's limit of 65,536 characters.
	commentRoom = 64_000
	// These keep one long name, diff or list from using up the room.
	longestSpan     = 300
	longestBlock    = 6000
	mostListedItems = 10
)

// comment takes whole blocks of Markdown for as long as they fit, so that none is cut open.
type comment struct {
	strings.Builder
	full bool
}

func (c *comment) add(block string) bool {
	if c.full = c.full || c.Len()+len(block) > commentRoom; !c.full {
		c.WriteString(block)
	}
	return !c.full
}

// PlanMarkdown writes a plan as a pull request's comment, with its errors first.
func (o *Output) PlanMarkdown(r *agent.PlanResult, warnings []string) {
	var c comment
	c.add("### Plan: " + planSummary(r) + "\n\n")
	var errorsLeft, changesLeft int
	for _, f := range groupFailures(r) {
		if !c.add("#### " + f.heading() + "\n\nOn " + firstNodes(f.nodes, codeSpan) + ":\n\n" + codeBlock("text", f.text)) {
			errorsLeft += len(f.nodes)
		}
	}
	c.add(markdownList(warnings, func(text string) string { return "Warning: " + codeSpan(text) }))
	for _, g := range groupPlan(r.Changes) {
		heading := g.markdownHeading()
		for _, change := range g.changes {
			if !c.add(heading + markdownChange(change)) {
				changesLeft++
			}
			heading = ""
		}
	}
	o.put(c.String())
	if c.full {
		o.put(fmt.Sprintf("**Left out to fit a comment: %s and %s.** Run `agent plan` to see all.\n", count(errorsLeft, "error"), count(changesLeft, "change")))
	}
}

func (g *planGroup) markdownHeading() string {
	var lines []string
	for _, cause := range g.causes {
		text := codeSpan(planCause(cause))
		if cause.At != "" {
			text += " at " + codeSpan(cause.At)
		}
		lines = append(lines, text)
	}
	heading := "#### " + count(len(g.nodes), "node")
	if len(lines) > 0 {
		heading, lines = heading+": "+lines[0], lines[1:]
	}
	return heading + "\n\n" + markdownList(lines, func(cause string) string { return "and " + cause }) +
		"On " + firstNodes(g.nodes, codeSpan) + ".\n\n" +
		markdownList(g.notifies(), func(notification string) string { return "would " + codeSpan(notification) })
}

func markdownChange(c agent.PlanChange) string {
	text := "**" + string(c.Kind) + "** " + codeSpan(c.Resource+planWithin(c))
	if lines := editedLines(c); lines != "" {
		text += " by the edit at " + codeSpan(lines)
	}
	text += "\n\n"
	var details strings.Builder
	out := NewOutput(&details)
	out.changes(0, labelled(c.Changes))
	out.lines(0, plain, "", c.Note)
	_ = out.Flush() // a Builder does not fail
	if details.Len() > 0 {
		text += codeBlock("diff", details.String())
	}
	return text
}

func markdownList(items []string, show func(string) string) (text string) {
	for i, item := range items {
		if i == mostListedItems {
			text += "- and " + number(len(items)-i) + " more\n"
			break
		}
		text += "- " + show(item) + "\n"
	}
	if text != "" {
		text += "\n"
	}
	return text
}

// longestFence is far below the lengths past which GitHub's renderer miscounts backticks: 80 in a span, 255 in a fence.
const longestFence = 20

// fenced spells out what is unprintable in text and cuts it to size. It also returns a row of backticks that text lacks.
func fenced(text string, keepBreaks bool, size int) (shown, fence string, cut int) {
	run := strings.Repeat("`", longestFence-1)
	shown = strings.ReplaceAll(escape(text, keepBreaks), run+"`", run+`\x60`)
	if len(shown) > size {
		for !utf8.RuneStart(shown[size]) {
			size--
		}
		shown, cut = shown[:size], len(shown)-size
	}
	fence = "`"
	for strings.Contains(shown, fence) {
		fence += "`"
	}
	return shown, fence, cut
}

func codeSpan(text string) string {
	shown, fence, cut := fenced(text, false, longestSpan)
	if cut > 0 {
		shown += "..."
	}
	// A renderer drops one space from each end.
	if shown == "" || strings.Trim(shown, "` ") != shown {
		shown = " " + shown + " "
	}
	return fence + shown + fence
}

func codeBlock(language, text string) string {
	shown, fence, cut := fenced(strings.TrimSuffix(text, "\n"), true, longestBlock)
	if len(fence) < 3 {
		fence = "```"
	}
	block := fence + language + "\n" + shown + "\n" + fence + "\n\n"
	if cut > 0 {
		block += "Left out: " + count(cut, "more byte") + " of this.\n\n"
	}
	return block
}
