package jinja

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/target"
)

// form prints a call of one of a script's functions.
type form func(p *printer, args []target.Expr) code

// forms holds the functions, other than the ruby module's, that a template can do the same as.
var forms map[string]form

// The table cannot be an initialiser, because its functions print their arguments with it.
func init() {
	forms = map[string]form{
		"get": function("get"), "items": function("items"), "range": function("range"), "unported": function("unported"), "lookup": lookup,
		"len": asFilter("length"), "from_json": asFilter("from_json"), optionalFunction: asFilter("default(none)"),
		"hash.md5": asFilter(`hash("md5")`), "hash.sha1": asFilter(`hash("sha1")`), "hash.sha256": asFilter(`hash("sha256")`), "hash.sha512": asFilter(`hash("sha512")`),
		"is_int": asTest("integer"), "is_float": asTest("float"), "is_string": asTest("string"), "is_map": asTest("mapping"), definedFunction: asTest("defined"),
		"string": asRuby("to_s"), "has_key": asRuby("has_key"), "fail": asRuby("raise"),
		"list.map": asRuby("map"), "list.select": asRuby("select"), "list.reject": asRuby("reject"), "list.any": asRuby("any"), "list.all": asRuby("all"),
		"platform": among("platform"), "platform_family": among("platform_family"),
		"is_array": func(p *printer, args []target.Expr) code { return p.ruby("is_a", args[0], target.Text("Array")) },
		"contains": func(p *printer, args []target.Expr) code {
			if !neverBoolLike(args[1]) {
				return p.ruby("includes", args...)
			}
			return code{p.expr(args[1]).atLeast(sum) + " in " + p.expr(args[0]).atLeast(sum), comparison}
		},
	}
}

func function(name string) form {
	return func(p *printer, args []target.Expr) code {
		return code{name + "(" + p.items(target.ListOf(args...).Items, false) + ")", primary}
	}
}

// lookup takes its options by name in a template, and as a last map in a script.
func lookup(p *printer, args []target.Expr) code {
	named := ""
	if options, ok := args[len(args)-1].(*target.Map); ok {
		args = args[:len(args)-1]
		for _, option := range options.Items {
			named += ", " + option.Key + "=" + p.expr(option.Value).text
		}
	}
	return code{"lookup(" + p.items(target.ListOf(args...).Items, false) + named + ")", primary}
}

func asFilter(name string) form {
	return func(p *printer, args []target.Expr) code { return filter(p.expr(args[0]), name) }
}

func asTest(name string) form {
	return func(p *printer, args []target.Expr) code {
		return code{p.expr(args[0]).atLeast(filtered) + " is " + name, comparison}
	}
}

func asRuby(name string) form {
	return func(p *printer, args []target.Expr) code { return p.ruby(name, args...) }
}

func among(fact string) form {
	return func(p *printer, args []target.Expr) code {
		var names target.Expr = target.ListOf(args...)
		if slices.ContainsFunc(args, func(arg target.Expr) bool { _, ok := target.TextOf(arg); return !ok }) {
			names = target.Ruby("flatten", names)
		}
		return code{"node." + fact + " in " + p.expr(names).atLeast(sum), comparison}
	}
}

func filter(subject code, call string) code {
	return code{subject.atLeast(filtered) + " | " + call, filtered}
}

func (p *printer) call(e *target.Call) code {
	if member := libraryMember(e.Callee); member != nil {
		return function("ruby.library")(p, append(member, e.Args...))
	}
	name := e.Function()
	if inRuby, ok := strings.CutPrefix(name, "ruby."); ok {
		return p.ruby(inRuby, e.Args...)
	} else if name != "" {
		return forms[name](p, e.Args)
	}
	return function("ruby.call")(p, append([]target.Expr{e.Callee}, e.Args...))
}

// called holds the functions that are no method of their first argument in Ruby, and so read badly as filters.
var called = strings.Fields("truthy equal when regexp range range_before last_match file_join render variable raise")

// ruby prints a call of the ruby module.
func (p *printer) ruby(name string, args ...target.Expr) code {
	printed := make([]code, len(args))
	texts := make([]string, len(args))
	for i, arg := range args {
		// These two hand their arguments on, where an undefined value would not be taken for nil.
		if name == "render" || name == "raise" {
			printed[i] = p.expr(arg)
		} else {
			printed[i] = p.lenient(arg)
		}
		texts[i] = printed[i].text
	}
	switch {
	case len(args) == 0 || slices.Contains(called, name):
		return code{"ruby." + name + "(" + strings.Join(texts, ", ") + ")", primary}
	case len(args) == 1:
		return filter(printed[0], "ruby."+name)
	}
	return filter(printed[0], "ruby."+name+"("+strings.Join(texts[1:], ", ")+")")
}

// lenient prints an argument of the ruby module, which itself takes a missing variable or key for nil.
func (p *printer) lenient(e target.Expr) code {
	if call, ok := e.(*target.Call); ok && call.Function() == optionalFunction {
		return p.expr(call.Args[0])
	} else if ok && call.Function() == "get" && len(call.Args) == 2 {
		if _, ok := target.TextOf(call.Args[1]); ok {
			return p.index(call.Args[0], call.Args[1])
		}
	}
	return p.expr(e)
}
