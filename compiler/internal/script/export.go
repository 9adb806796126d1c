package script

import (
	"bytes"

	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// ExportedText finds, without running the file, a string that is written in its export {key: "…"}.
func (rt *Runtime) ExportedText(file *File, key string) (string, bool) {
	if !bytes.Contains(file.Text, []byte(key)) {
		return "", false
	}
	known := rt.cache.entry(file)
	if known.exported == nil {
		known.exported = exportedTexts(file)
	}
	text, found := known.exported[key]
	return text, found
}

func exportedTexts(file *File) map[string]string {
	texts := map[string]string{}
	parsed, err := Parse(file)
	if err != nil {
		return texts
	}
	for _, statement := range parsed.Statements {
		export, ok := statement.(*parser.ExportStmt)
		if !ok {
			continue
		}
		fields, ok := export.Result.(*parser.MapLit)
		for i := 0; ok && i < len(fields.Elements); i++ {
			_, repeated := texts[fields.Elements[i].Key]
			if text, isText := fields.Elements[i].Value.(*parser.StringLit); isText && !repeated {
				texts[fields.Elements[i].Key] = text.Value
			}
		}
	}
	return texts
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
