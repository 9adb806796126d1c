// Package erb translates ERB templates into Jinja2. It splits a template as its tool would, has Ripper parse the Ruby
// that results, and leaves Ruby itself to package translate.
package erb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/jinja"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// Engine is the library that a tool renders with. The two trim in different ways.
type Engine int

// The engines.
const (
	// Erubis is Chef's, and comes with Chef's render.
	Erubis Engine = iota
	// ERB, with the trim mode "-", is itamae's.
	ERB
)

// Template is a parsed template.
type Template struct {
	program
	engine    Engine
	file      *syntax.File
	spellings translate.Spellings
}

// Parse parses templates of the source, all in one process.
func Parse(ctx context.Context, p *project.Project, engine Engine, names []string) (map[string]*Template, error) {
	templates, sources, problems := map[string]*Template{}, make([][]byte, len(names)), make([]string, len(names))
	for i, name := range names {
		t := &Template{engine: engine, spellings: p.Spellings}
		switch source, err := p.Read(name); {
		case err != nil:
			problems[i] = fmt.Sprintf("the file cannot be read: %v; mend that, and import again", err)
		case len(source) > syntax.MaxSize:
			problems[i] = "the template is larger than 1 MiB; split it, or copy it as a file"
		case engine == Erubis:
			t.scanErubis(string(source))
		default:
			t.scanERB(string(source))
		}
		t.flush()
		t.lines(1)
		t.release()
		templates[name], sources[i] = t, []byte(t.ruby.String())
	}
	files, err := syntax.Parse(ctx, sources)
	for i, file := range files {
		if templates[names[i]].file = file; problems[i] != "" {
			file.Error = &syntax.Error{Line: 1, Message: problems[i]}
		}
		rewriteVariables(file)
	}
	return templates, err
}

// Ruby is the template as the Ruby that its tool would run.
func (t *Template) Ruby() *syntax.File { return t.file }

// Options says how to translate a template.
type Options struct {
	// Dialect reads node, and whatever else the tool gives to a template. Only its Value is asked.
	Dialect translate.Dialect
	// Variables holds the types of the variables that every user of the template is known to give it.
	Variables map[string]translate.Type
	// Problem, if set, is a reason why the result must not be rendered as it is.
	Problem string
}

// Translate gives the template as Jinja2.
func (t *Template) Translate(options Options) (string, []translate.Unported) {
	if problem := t.file.Error; problem != nil {
		body, unported := translate.Failed(translate.Unported{Line: problem.Line, Reason: problem.Message})
		return jinja.Print(body), unported
	}
	body, unported := translate.File(t.file, translate.Options{Dialect: &dialect{Template: t, Options: options}, Check: jinja.Check, Template: true, Spellings: t.spellings})
	target.Walk(body, func(e target.Expr) {
		if call, ok := e.(*target.Call); ok && call.Function() == "unported" {
			ruby, _ := target.TextOf(call.Args[1])
			call.Args[1] = target.Text(t.restore(ruby))
		}
	})
	unported = append(unported, refuseReturns(body)...)
	var whole []translate.Unported
	if options.Problem != "" {
		whole = append(whole, translate.Unported{Line: 1, Reason: options.Problem})
	}
	for _, comment := range t.file.Comments {
		if strings.Contains(comment.Text, textCall) || strings.Contains(comment.Text, printCall) {
			whole = append(whole, translate.Unported{Line: comment.Line, Reason: "a # comment in a tag also hides what follows the tag; write it as <%# … %>"})
		}
	}
	for _, why := range whole {
		failure, _ := translate.Failed(why)
		body, unported = append(failure, body...), append(unported, why)
	}
	slices.SortStableFunc(unported, func(a, b translate.Unported) int { return a.Line - b.Line })
	return jinja.Print(body), unported
}

// refuseReturns replaces each return that would end the template itself.
func refuseReturns(body []target.Stmt) (unported []translate.Unported) {
	for i, s := range body {
		switch s := s.(type) {
		case *target.Return:
			failure, why := translate.Failed(translate.Unported{Line: s.Line, Reason: "return ends the template; put the rest in an if"})
			body[i], unported = failure[0], append(unported, why...)
		case *target.If:
			unported = slices.Concat(unported, refuseReturns(s.Then), refuseReturns(s.Else))
		case *target.For:
			unported = append(unported, refuseReturns(s.Body)...)
		}
	}
	return unported
}

// rewriteVariables makes @node a call of node, and each @variable that the template sets a local one that starts with its value.
func rewriteVariables(file *syntax.File) {
	whole, locals, partials := &syntax.Sequence{Body: file.Body}, map[string]bool{}, false
	var set []string
	syntax.Walk(whole, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Call:
			if v, ok := n.Receiver.(*syntax.Variable); ok && v.Name == "@node" {
				n.Receiver = &syntax.Call{Span: v.Span, Name: "node"}
			}
			partials = partials || n.Name == "render" || n.Name == "defined?"
		case *syntax.Assign:
			if v, ok := n.Target.(*syntax.Variable); ok && strings.HasPrefix(v.Name, "@") && !strings.HasPrefix(v.Name, "@@") && !slices.Contains(set, v.Name) {
				set = append(set, v.Name)
			}
		case *syntax.Variable:
			locals[n.Name] = true
		case *syntax.Param:
			locals[n.Name] = true
		}
		return true
	})
	if partials {
		// A partial would see the new value, so the assignment is left to be refused.
		return
	}
	for _, name := range set {
		local := name[1:]
		for locals[local] {
			local += "_"
		}
		locals[local] = true
		syntax.Walk(whole, func(n syntax.Node) bool {
			if v, ok := n.(*syntax.Variable); ok && v.Name == name {
				v.Name = local
			}
			return true
		})
		top := syntax.Span{Line: 1, EndLine: 1}
		start := &syntax.Assign{Span: top, Target: &syntax.Variable{Span: top, Name: local}, Value: &syntax.Variable{Span: top, Name: name}}
		file.Body = append([]syntax.Node{start}, file.Body...)
	}
}
