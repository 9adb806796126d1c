package script

import (
	"bytes"

	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// ExportedText finds, without running the file, a string that is written in its export {key: "…"}.
func ExportedText(file *File, key string) (string, bool) {
	if !bytes.Contains(file.Text, []byte(key)) {
		return "", false
	}
	parsed, err := Parse(file)
	if err != nil {
		return "", false
	}
	for _, statement := range parsed.Statements {
		export, ok := statement.(*parser.ExportStmt)
		if !ok {
			continue
		}
		fields, ok := export.Result.(*parser.MapLit)
		for i := 0; ok && i < len(fields.Elements); i++ {
			if text, isText := fields.Elements[i].Value.(*parser.StringLit); isText && fields.Elements[i].Key == key {
				return text.Value, true
			}
		}
	}
	return "", false
}

// Parameters counts the parameters of a script's function. It is -1 for any other.
func Parameters(f value.Func) int {
	if c := closureOf(f); c != nil {
		return c.code.NumParameters
	}
	return -1
}

// DefinedAt says where a script's function stands.
func DefinedAt(f value.Func) (diag.Pos, bool) {
	if c := closureOf(f); c != nil {
		return c.at, true
	}
	return diag.Pos{}, false
}

// closureOf is nil for a function that no script defined.
func closureOf(f value.Func) *closure {
	own, _ := f.(function)
	c, _ := own.callee.(*closure)
	return c
}
