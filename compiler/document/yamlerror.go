package document

import (
	"bytes"
	"fmt"
	"sort"
	"strings"

	"agentd/converger/diag"
)

// largestBisected bounds the files in which a syntax error is located by parsing them again.
const largestBisected = 1 << 20

// explainYAML turns the library's syntax error into one with the right line and a fix.
func explainYAML(name string, text []byte, err error) *diag.Error {
	parses := func(mended string) bool {
		_, err := yamlDocuments([]byte(mended))
		return err == nil
	}
	if problem := diag.BlameInvisible(name, string(text), parses); problem != nil {
		return problem
	}
	at := diag.Pos{File: name}
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, noLine := fmt.Sscanf(cause, "line %d:", &at.Line); noLine == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	if len(text) <= largestBisected {
		at.Line = firstFailingLine(text, err)
	}
	if strings.Contains(cause, "max depth") {
		return tooDeep(at).Quote(text)
	}
	problem := (&diag.Error{Pos: at}).Quote(text)
	problem.Err = fmt.Errorf("invalid YAML: %s; %s", cause, yamlFix(cause, problem.Line))
	return problem
}

// firstFailingLine finds the shortest start of text that fails as the whole does. The library's own
// line is often that of the enclosing map, or missing.
func firstFailingLine(text []byte, whole error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := yamlDocuments(text[:ends[i]])
		return err != nil && err.Error() == whole.Error()
	})
}

func yamlFix(cause, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	_, invisible := diag.Visible(line)
	switch {
	case strings.Contains(indent, "\t"):
		return "indent with spaces, not tabs"
	case strings.ContainsAny(line, curlyQuotes):
		return "replace the curly quotes with straight ones"
	case invisible != nil:
		return invisible.Error()
	case strings.Contains(cause, "control characters"):
		return "remove them, and save the file as UTF-8"
	case strings.Contains(cause, "anchor"), strings.Contains(cause, "alphabetic or numeric"):
		return "define an anchor before its alias, and put quotes around text that starts with * or &"
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		return "use single quotes around text with backslashes"
	case strings.Contains(cause, "end of stream"):
		return "close the quote"
	case strings.Contains(cause, "','"), strings.Contains(cause, "node content"):
		return "close every [ and {, and put commas between their items"
	case strings.Contains(cause, "cannot start any token"):
		return "put quotes around text that starts with @, % or `"
	case strings.Contains(cause, "expected ':'"):
		return `write "key: value", with a space after the colon`
	}
	return `line this up with its neighbours, and put quotes around a whole value that holds ": " or quotes`
}
