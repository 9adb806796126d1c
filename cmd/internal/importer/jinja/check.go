package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/target"
)

// reserved holds Jinja2's keywords, and the names that mean something in a template that was not given them.
var reserved = strings.Fields("and or not in is if else true false none True False None loop self super caller varargs kwargs recursive " +
	"range dict namespace cycler joiner unported node this_run lookup query q secret")

// IsFree reports whether a variable can be read by its name alone.
func IsFree(name string) bool {
	return identifier().MatchString(name) && !slices.Contains(reserved, name)
}

// The functions that only this printer knows. No variable can have their names.
const (
	optionalFunction = "is optional"
	definedFunction  = "is defined"
)

// Optional is a variable's value, or null if the template was not given it.
func Optional(variable *target.Global) target.Expr { return target.Builtin(optionalFunction, variable) }

// Defined tests whether the template was given a variable.
func Defined(variable *target.Global) target.Expr { return target.Builtin(definedFunction, variable) }

// Check says why a statement has no form in a template. It does not look at the statements inside it.
func Check(s target.Stmt) error {
	switch s := s.(type) {
	case *target.While:
		return errors.New("a template has no while; write a for loop")
	case *target.If:
		return CheckExpr(s.Condition)
	case *target.For:
		return CheckExpr(s.List)
	}
	var err error
	target.Walk([]target.Stmt{s}, func(e target.Expr) { err = firstProblem(err, e) })
	return err
}

// CheckExpr says why an expression has no form in a template.
func CheckExpr(e target.Expr) (err error) {
	target.WalkExpr(e, func(part target.Expr) { err = firstProblem(err, part) })
	return err
}

func firstProblem(earlier error, e target.Expr) error {
	if earlier != nil {
		return earlier
	}
	switch e := e.(type) {
	case *target.Module:
		if !isLibrary(e) && !slices.Contains([]string{"ruby", "list", "hash"}, e.Path) {
			return fmt.Errorf("a template cannot use the module %s; compute the value in the recipe, and pass it in variables", e.Path)
		}
	case *target.Call:
		if libraryMember(e.Callee) != nil {
			if slices.ContainsFunc(e.Args, func(arg target.Expr) bool { _, ok := arg.(*target.Func); return ok }) {
				return errors.New("a template gives a block to a library's method; compute the value in the recipe, and pass it in variables")
			}
		} else if name := e.Function(); name != "" && !strings.HasPrefix(name, "ruby.") && forms[name] == nil {
			return fmt.Errorf("a template has no %s; compute the value in the recipe, and pass it in variables", name)
		}
	}
	return nil
}

func isLibrary(m *target.Module) bool { return strings.Contains(m.Path, "/") }

// libraryMember gives the names of the library and of its member, if that is what e reads.
func libraryMember(e target.Expr) []target.Expr {
	if member, ok := e.(*target.Index); ok {
		if module, ok := member.Of.(*target.Module); ok && isLibrary(module) {
			return []target.Expr{target.Text(module.Path), member.Key}
		}
	}
	return nil
}
