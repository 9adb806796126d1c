package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// nonEmpty is a string for which "" means "not given". Giving "" is refused: it is nearly always
// a value that went missing, and a command would quietly run in the wrong folder.
type nonEmpty string

func (*nonEmpty) Kind() string { return "string" }

func (n *nonEmpty) Set(v any) error {
	text, ok := value.String(v)
	switch {
	case !ok:
		return resource.Mismatch("a string", v)
	case text == "":
		return errors.New("is empty; check the value that it is built from, or give null to leave it out")
	case strings.ContainsRune(text, 0):
		return errors.New("holds a NUL byte, which the system cannot take; check the value that it is built from")
	}
	*n = nonEmpty(text)
	return nil
}

// account is a user or group, by name or number.
type account string

func (*account) Kind() string { return "name or number" }

func (a *account) Set(v any) error {
	if number, ok := v.(int64); ok {
		if number < 0 || number >= 1<<32-1 {
			return fmt.Errorf("must be a name or a number from 0 to 4294967294, not %d", number)
		}
		v, _ = value.Scalar(v)
	} else if _, ok := value.String(v); !ok {
		return resource.Mismatch("a name or a number", v)
	}
	return (*nonEmpty)(a).Set(v)
}

// words is a line of text, or a list whose items reach a program exactly as they are.
type words struct {
	line string
	list []string
}

func (*words) Kind() string { return "string or list" }

func (w *words) Set(v any) error {
	if line, ok := value.String(v); ok {
		w.line = line
		return nil
	}
	items, ok := v.([]any)
	if !ok {
		return resource.Mismatch("a string or a list", v)
	}
	w.list = make([]string, len(items))
	for i, item := range items {
		if w.list[i], ok = value.Scalar(item); !ok {
			return fmt.Errorf("must list strings or numbers, not %s", value.Kind(item))
		}
	}
	return nil
}

// plainTexts is nil for an empty list.
func plainTexts[T ~string](list []T) []string {
	texts := slices.Grow([]string(nil), len(list))
	for _, text := range list {
		texts = append(texts, string(text))
	}
	return texts
}

// showWords spells a list as one would type it into a shell.
func showWords(list []string) string {
	quoted := make([]string, len(list))
	for i, word := range list {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\r\n!\"#$&'()*;<>?[\\]^`{|}~") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
