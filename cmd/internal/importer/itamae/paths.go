package itamae

import (
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// No path holds a NUL, so these cannot be mistaken. root stands for the source's folder, and
// a number between two holes for an expression that only a run can evaluate.
const (
	root = "/\x00root"
	hole = "\x00hole"
)

// pathReader evaluates the expressions with which recipes build paths.
type pathReader struct {
	*repo
	file      string
	variables map[string]string
	// open makes a hole of any other expression, which otherwise ends the reading.
	open  bool
	holes []syntax.Node
	depth int
}

func (p *pathReader) read(n syntax.Node) (string, bool) {
	before := len(p.holes)
	text, ok := p.evaluate(n)
	if ok || !p.open {
		return text, ok
	}
	p.holes = append(p.holes[:before], n)
	return hole + strconv.Itoa(before) + hole, true
}

func (p *pathReader) readAll(nodes ...syntax.Node) (texts []string, ok bool) {
	for _, n := range nodes {
		text, ok := p.read(n)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

func (p *pathReader) evaluate(n syntax.Node) (string, bool) {
	const deepest = 4
	switch n := n.(type) {
	case *syntax.Text:
		return n.Value, !strings.Contains(n.Value, "\x00")
	case *syntax.String:
		parts, ok := p.readAll(n.Parts...)
		return strings.Join(parts, ""), ok && (n.Quote == syntax.Plain || n.Quote == syntax.Symbol)
	case *syntax.Word:
		return path.Join(root, p.file), n.Name == "__FILE__"
	case *syntax.Variable:
		text, ok := p.variables[n.Name]
		return text, ok
	case *syntax.Constant:
		if all := p.constants[n.Name]; len(all) == 1 && p.depth < deepest {
			return (&pathReader{repo: p.repo, file: all[0].file, depth: p.depth + 1}).read(all[0].Node)
		}
	case *syntax.Call:
		return p.evaluateCall(n)
	}
	return "", false
}

func (p *pathReader) evaluateCall(call *syntax.Call) (string, bool) {
	if isBare(call, "__dir__") {
		return path.Join(root, path.Dir(p.file)), true
	}
	if call.Name == "to_s" && len(call.Args) == 0 {
		return p.evaluate(call.Receiver)
	}
	if class, ok := call.Receiver.(*syntax.Constant); !ok || class.Name != "File" || len(call.Args) == 0 {
		return "", false
	}
	args, ok := p.readAll(call.Args...)
	switch {
	case !ok:
	case call.Name == "join":
		return strings.ReplaceAll(strings.Join(args, "/"), "//", "/"), true
	case call.Name == "dirname" && len(args) == 1 && !strings.Contains(args[0], hole):
		return path.Dir(args[0]), true
	case call.Name == "expand_path" && strings.HasPrefix(args[len(args)-1], root) && !strings.HasPrefix(args[0], "~") && !strings.HasPrefix(args[0], hole):
		return absolute(args[0], args[len(args)-1]), true
	}
	return "", false
}

// expression fills a path's holes.
func (p *pathReader) expression(t *translate.Translator, text string) target.Expr {
	var parts []target.Expr
	for i, piece := range strings.Split(text, hole) {
		if index, _ := strconv.Atoi(piece); i%2 == 1 {
			parts = append(parts, t.Shown(p.holes[index], t.Read(p.holes[index])))
		} else if piece != "" {
			parts = append(parts, target.Text(piece))
		}
	}
	return target.Join(parts...)
}

func absolute(name, from string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(from, name)
}

func relative(from, to string) string {
	name, _ := filepath.Rel(from, to) // both start at the same folder
	return name
}

// pathValue translates __dir__ and its kin, and a string that another recipe has made a constant. It gives nil for anything else.
func (r recipe) pathValue(t *translate.Translator, n syntax.Node) target.Expr {
	reader := &pathReader{repo: r.repo, file: r.name}
	switch n := n.(type) {
	case *syntax.Word:
	case *syntax.Constant:
		if all := r.constants[n.Name]; len(all) != 1 || all[0].file == r.name {
			return nil
		}
	case *syntax.Call:
		if reader.open = n.Name == "expand_path"; !reader.open && n.Name != "__dir__" {
			return nil
		}
	default:
		return nil
	}
	whole, ok := reader.evaluate(n)
	switch {
	case !ok:
		return nil
	case !strings.Contains(whole, root):
		return target.Text(whole)
	case !strings.HasPrefix(whole, root) || whole != path.Clean(whole):
		return nil
	case whole == path.Join(root, r.name):
		return target.Field(&target.Global{Name: "this_script"}, "path")
	}
	// The path starts from the script's folder, so that it holds wherever the result is put.
	folder, name := target.Field(&target.Global{Name: "this_script"}, "dir"), "/"+relative(path.Join(root, r.dir()), whole)
	for ; strings.HasPrefix(name+"/", "/../"); name = name[len("/.."):] {
		folder = target.Helper("path", "dirname", folder)
	}
	if name == "" || name == "/." {
		return folder
	}
	return target.Join(folder, reader.expression(t, name))
}
