package script

import (
	"bytes"

	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// ExportedTexts finds, without running the file, a string or list of strings that is written in its export {key: "…"}.
func (rt *Runtime) ExportedTexts(file *File, key string) []string {
	if !bytes.Contains(file.Text, []byte(key)) {
		return nil
	}
	known := rt.cache.entry(file)
	if known.exported == nil {
		known.exported = exportedTexts(file)
	}
	return known.exported[key]
}

func exportedTexts(file *File) map[string][]string {
	texts := map[string][]string{}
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
			key, items := fields.Elements[i].Key, []parser.Expr{fields.Elements[i].Value}
			if texts[key] != nil {
				continue
			}
			if list, isList := items[0].(*parser.ArrayLit); isList {
				items = list.Elements
			}
			for _, item := range items {
				if text, isText := item.(*parser.StringLit); isText {
					texts[key] = append(texts[key], text.Value)
				}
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
