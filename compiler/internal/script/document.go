package script

import (
	"errors"
	"fmt"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/diag"
	"agentd/converger/markup"
	"agentd/converger/value"
)

// Edit implements value.Editor.
func (f function) Edit(doc any) (any, error) {
	c, ok := f.callee.(*closure)
	if !ok {
		return nil, errors.New("a built-in function cannot be used here; wrap the call in func(doc) { … }")
	}
	rt := f.rt
	rt.missingKey.in, rt.spelled = nil, map[object]value.Spelled{}
	root := rt.fromValue(doc)
	sections := rt.openSections(doc, root)
	// Nothing else that takes a script's values knows of spellings.
	spelled := rt.spelled
	rt.spelled = nil
	result, err := rt.invoke(c, []object{root})
	if err != nil {
		return nil, diag.At(c.at, err)
	}
	if _, isMap := result.(*dict); isMap && result != root {
		return nil, diag.Errorf(c.at, "the map that this function returns would be lost; change doc itself, as in doc.key = value").Quote(c.file.Text)
	}
	if _, isElement := root.(*element); isElement {
		return doc, nil
	}
	rt.spelled = spelled
	defer func() { rt.spelled = nil }()
	if doc, err = rt.toValue(root); err == nil {
		err = sections.close(doc, root)
	}
	if err != nil {
		return nil, diag.Errorf(c.at, "after this function, doc %w", err).Quote(c.file.Text)
	}
	return doc, nil
}

// element is an XML element.
type element struct {
	tengo.ObjectImpl
	xml *markup.Element
}

func (*element) TypeName() string { return "element" }
func (e *element) String() string { return "<" + e.xml.Name() + ">" }
func (*element) IsFalsy() bool    { return false }

func (e *element) Equals(other object) bool {
	o, ok := other.(*element)
	return ok && o.xml == e.xml
}

func (rt *Runtime) indexElement(e *element, key object) (object, error) {
	name, err := rt.mapKey(key)
	if err == nil && (name == "text" || name == "children") {
		err = rt.charge(e.xml.Size() / 8)
	}
	switch name {
	case "name":
		return text(e.xml.Name()), err
	case "text":
		return text(e.xml.Text()), err
	case "attributes":
		fields, _ := freeze([]object{rt.fromValue(e.xml.Attributes())})
		return fields, err
	case "children":
		children := &list{frozen: true}
		for _, child := range e.xml.Children() {
			children.items = append(children.items, &element{xml: child})
		}
		return children, err
	}
	return nil, fmt.Errorf("an element has only name, text, attributes and children; reach a child with / %q", name)
}

func (rt *Runtime) elementOperator(operator token.Token, e *element, right object) (object, error) {
	result, err := rt.applyToElement(operator, e, right)
	if err != nil {
		return nil, err
	}
	const stepsPerOperator, partsPerStep = 16, 16
	return result, rt.charge(stepsPerOperator + e.xml.TakeWork()/partsPerStep)
}

func (rt *Runtime) applyToElement(operator token.Token, e *element, right object) (object, error) {
	switch operator {
	case token.Shl:
		return e, rt.put(e.xml, right)
	case token.Add:
		return nil, errors.New(`cannot apply + to an element; << binds tighter than +, so put brackets around the sum: el << ("a" + b)`)
	case token.Quo, token.Sub:
		pattern, err := rt.pattern(operator, right)
		if err != nil {
			return nil, err
		}
		if operator == token.Sub {
			e.xml.Remove(pattern)
			return e, nil
		}
		child, err := e.xml.Find(pattern)
		return &element{xml: child}, err
	}
	return nil, fmt.Errorf("cannot apply %s to an element, which takes /, << and -", operator)
}

func (rt *Runtime) pattern(operator token.Token, o object) (*markup.Element, error) {
	switch o := o.(type) {
	case *element:
		// A pattern that matches nothing is copied.
		return o.xml, rt.chargeElement(o.xml)
	case *tengo.String:
		return markup.New(o.Value)
	}
	return nil, fmt.Errorf("after an element, %s takes a name or an element, not %s", operator, rt.describe(o))
}

func (rt *Runtime) put(into *markup.Element, o object) error {
	if child, ok := o.(*element); ok {
		return into.Append(child.xml)
	}
	v, err := rt.toValue(o)
	if fields, isMap := v.(map[string]any); isMap && err == nil {
		return into.SetAttributes(fields)
	} else if err != nil {
		return fmt.Errorf("the value after << %w", err)
	}
	if scalar, ok := value.Scalar(v); ok {
		return into.SetText(scalar)
	}
	return fmt.Errorf("after an element, << takes text, an element or a map of attributes, not %s", rt.describe(o))
}
