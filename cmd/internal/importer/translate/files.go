package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// walksLines lists the methods that take an open file for its lines, or an open folder for its names.
var walksLines = strings.Fields("each each_entry each_with_index map collect select reject grep find detect any? to_a sort")

// classCall gives n as "File.new" with its argument, if it is such a call with one argument and no block.
func classCall(n syntax.Node) (name string, arg syntax.Node) {
	if call, ok := n.(*syntax.Call); ok && len(call.Args) == 1 && call.Block == nil && call.Pass == nil {
		if class, ok := call.Receiver.(*syntax.Constant); ok {
			return class.Name + "." + call.Name, call.Args[0]
		}
	}
	return "", nil
}

// opened is the whole text of the file or command that n opens for reading.
func (t *Translator) opened(n syntax.Node) (target.Expr, bool) {
	switch name, arg := classCall(n); name {
	case "File.new", "File.open":
		return target.Builtin("read_file", t.Read(arg).strict()), true
	case "IO.popen":
		return target.Field(Shell(t.Read(arg).strict()), "stdout"), true
	}
	return nil, false
}

// receiver translates a call's receiver. An open file or folder has no value, so it is translated only where it is walked at once.
func (t *Translator) receiver(n *syntax.Call) Value {
	name, arg := classCall(n.Receiver)
	if (name == "Dir.new" || name == "Dir.open") && slices.Contains(walksLines, n.Name) {
		return t.texts(n.Receiver, listing("-a", t.Read(arg).strict()))
	}
	if n.Name == "each_line" || slices.Contains(walksLines, n.Name) {
		if text, ok := t.opened(n.Receiver); ok && n.Name == "each_line" {
			return Value{Expr: text, Type: Of(String), Fresh: true}
		} else if ok {
			return t.texts(n.Receiver, target.Ruby("lines", text))
		}
	}
	return t.Read(n.Receiver)
}

// texts is a new list of new strings.
func (t *Translator) texts(n syntax.Node, list target.Expr) Value {
	return Value{Expr: list, Type: t.container(n, "result", List, Of(String)), Fresh: true}
}

// listing gives the names in a folder. Unlike glob, it fails if there is no such folder, as Ruby does.
func listing(flag string, folder target.Expr) target.Expr {
	return target.Ruby("split", output([]string{"ls", flag, "--"}, target.Join(folder, target.Text("/"))), target.Text("\n"))
}

// pathFrom is the path that a command prints for another.
func pathFrom(command ...string) classMethod {
	return classMethod{1, 1, String, func(args ...target.Expr) target.Expr {
		return target.Ruby("chomp", output(slices.Concat(command, []string{"--"}), args[0]))
	}}
}

// output is what a command prints, which must succeed.
func output(command []string, last target.Expr) target.Expr {
	var words []target.Expr
	for _, word := range command {
		words = append(words, target.Text(word))
	}
	return target.Field(target.Builtin("shell", target.ListOf(append(words, last)...)), "stdout")
}

// yieldsLines reports whether all that a method does with its block is to map the lines of a file through it.
// The block may then change its line in place, since nothing else has it.
func yieldsLines(def *syntax.Def) bool {
	uses, mapped := 0, 0
	syntax.Walk(&syntax.Sequence{Body: def.Body}, func(n syntax.Node) bool {
		if v, ok := n.(*syntax.Variable); ok && slices.ContainsFunc(def.Params, func(p *syntax.Param) bool { return p.Kind == syntax.BlockParam && p.Name == v.Name }) {
			uses++
		}
		call, ok := n.(*syntax.Call)
		if !ok {
			return true
		} else if call.Name == "yield" {
			uses++
		}
		source, _ := classCall(call.Receiver)
		if call.Block == nil || len(call.Block.Params) != 1 || len(call.Block.Body) != 1 || call.Name != "map" && call.Name != "collect" ||
			!slices.Contains([]string{"File.new", "File.open", "File.readlines", "IO.readlines"}, source) {
			return true
		}
		if only := syntax.Bare(call.Block.Body[0]); only != nil && only.Name == "yield" && len(only.Args) == 1 {
			if line, ok := only.Args[0].(*syntax.Variable); ok && line.Name == call.Block.Params[0].Name {
				mapped++
			}
		}
		return true
	})
	return mapped > 0 && mapped == uses
}
