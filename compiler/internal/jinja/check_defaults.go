package jinja

import (
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// CheckDefaults finds the mistakes in those defaults that the template name may read, directly or through others.
// given names the variables that outrank them. It finds none if the template does not parse.
func (e *Engine) CheckDefaults(o Options, load Loader, name string, given []string) []error {
	t, load, err := e.top(o, load, name)
	if err != nil || o.Defaults == nil {
		return nil
	}
	c := &defaultsCheck{Engine: e, defaults: o.Defaults, load: load, seen: map[string]bool{}, files: map[string]bool{}, needs: map[string][]string{}}
	for _, name := range given {
		c.seen[name] = true
	}
	c.file(t, nil)
	done := map[string]bool{}
	for _, name := range value.Keys(c.needs) {
		c.findCycles(name, nil, done)
	}
	return c.errs
}

type defaultsCheck struct {
	*Engine
	defaults    Defaults
	load        Loader
	seen, files map[string]bool
	// needs lists the names that each default reads in any case. A cycle through a branch may never be taken.
	needs map[string][]string
	errs  []error
}

// file follows a template and those that it names. outer lists what the templates around it have bound.
func (c *defaultsCheck) file(t *syntax.Template, outer []string) {
	if c.files[t.Name] {
		return
	}
	c.files[t.Name] = true
	bound := slices.Concat(outer, boundNames(t))
	c.follow(t, bound)
	for _, reference := range t.References {
		if names, literal := literalNames(reference.Template); literal {
			if other, _ := c.firstTemplate(c.load, names, t, true); other != nil { // Check reports the error
				c.file(other, bound)
			}
		}
	}
}

func (c *defaultsCheck) follow(t *syntax.Template, bound []string) {
	for _, frame := range t.Frames {
		for name := range frame.SetFirst {
			if !c.seen[name] && !slices.Contains(bound, name) {
				c.seen[name] = true
				c.checkDefault(name)
			}
		}
	}
}

func (c *defaultsCheck) checkDefault(name string) {
	d := c.defaults.Peek(name)
	if d == nil {
		return
	}
	_, err := d.Decode(func(text string, at diag.Pos) (any, error) {
		t, err := c.parse(at.File, text, syntax.Options{Settings: syntax.Ansible, Header: true, Value: at})
		if err != nil {
			return nil, err
		}
		for _, fault := range t.Unknown {
			c.errs = append(c.errs, t.Place(fault.At, fault.Err))
		}
		bound := boundNames(t)
		c.needs[name] = append(c.needs[name], alwaysRead(t, bound)...)
		c.follow(t, bound)
		return nil, nil
	})
	if err != nil {
		c.errs = append(c.errs, err)
	}
}

func (c *defaultsCheck) findCycles(name string, reading []string, done map[string]bool) {
	if i := slices.Index(reading, name); i >= 0 {
		c.errs = append(c.errs, diag.Errorf(c.defaults.Peek(name).At,
			"these defaults are made from one another: %s → %s; give one of them a value of its own", strings.Join(reading[i:], " → "), name))
	} else if !done[name] {
		done[name] = true
		for _, next := range c.needs[name] {
			c.findCycles(next, append(reading, name), done)
		}
	}
}

// boundNames lists the names to which a template gives a value of its own, anywhere.
func boundNames(t *syntax.Template) (names []string) {
	for statement, frame := range t.Frames {
		var targets []syntax.Expr
		switch node := statement.(type) {
		case *syntax.For:
			targets = []syntax.Expr{node.Target}
		case *syntax.With:
			targets = node.Targets
		case *syntax.Macro:
			names = append(names, node.Parameters...)
		}
		syntax.Inspect(&syntax.List{Items: targets}, func(expr syntax.Expr) {
			if name, ok := expr.(*syntax.Name); ok {
				names = append(names, name.Name)
			}
		})
		for name, setFirst := range frame.SetFirst {
			if setFirst {
				names = append(names, name)
			}
		}
	}
	return names
}

// alwaysRead lists the names, other than those bound, that a template reads outside any branch or loop.
func alwaysRead(t *syntax.Template, bound []string) (names []string) {
	var exprs []syntax.Expr
	for _, statement := range t.Body {
		switch node := statement.(type) {
		case *syntax.Print:
			exprs = append(exprs, node.Value)
		case *syntax.Set:
			exprs = append(exprs, node.Value)
		case *syntax.If:
			exprs = append(exprs, node.Conditions[0])
		case *syntax.For:
			exprs = append(exprs, node.Over)
		}
	}
	inBranch := map[syntax.Expr]bool{}
	mark := func(expr syntax.Expr) { inBranch[expr] = true }
	syntax.Inspect(&syntax.List{Items: exprs}, func(expr syntax.Expr) {
		if inBranch[expr] {
			return
		}
		switch node := expr.(type) {
		case *syntax.Choice:
			syntax.Inspect(node.Then, mark)
			syntax.Inspect(node.Else, mark)
		case *syntax.Logic:
			syntax.Inspect(node.Right, mark)
		case *syntax.Name:
			if !slices.Contains(bound, node.Name) {
				names = append(names, node.Name)
			}
		}
	})
	return names
}
