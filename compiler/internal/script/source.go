package script

import (
	"regexp"
	"strings"
	"sync"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/value"
)

var attributeInCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bnode\.(\w+(?:\.\w+)*)`) })

// Source implements value.Sourced.
func (f function) Source() string {
	c := closureOf(f)
	if c == nil {
		return ""
	}
	var words, chain []string
	scanner := parser.NewScanner(parser.NewFileSet().AddFile("", -1, len(c.text)), c.text, func(parser.SourceFilePos, string) {}, 0)
	for last := token.Illegal; last != token.EOF; {
		kind, word, _ := scanner.Scan()
		switch {
		case kind == token.Ident && last == token.Period && chain != nil:
			chain = append(chain, word)
		case kind == token.Ident && word == "node":
			chain = []string{}
		case kind != token.Period && chain != nil:
			words, chain = append(words, f.rt.showAttribute(chain, c)), nil
		}
		if last = kind; word == "" {
			word = kind.String()
		}
		if kind != token.Semicolon {
			words = append(words, word)
		}
	}
	for _, literal := range c.interpolated {
		words = append(words, string(literal))
		for _, path := range attributeInCode().FindAllSubmatch(literal, -1) {
			words = append(words, f.rt.showAttribute(strings.Split(string(path[1]), "."), c))
		}
	}
	for _, captured := range c.code.Free {
		switch v := (*captured.Value).(type) {
		case *tengo.String, *tengo.Int, *tengo.Float, *tengo.Bool:
			words = append(words, v.String())
		}
	}
	return strings.Join(words, " ")
}

func (rt *Runtime) showAttribute(path []string, in *closure) string {
	global, _ := rt.env.Global("node")
	node, ok := global.(Attributes)
	if !ok || len(path) == 0 {
		return ""
	}
	v, _ := node.Read(path, in.at) // The function may never read one that is missing.
	return value.Show(v)
}
