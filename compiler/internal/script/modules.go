package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/stdlib"

	"agentd/compiler/document"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

var modules = []string{"address", "base64", "enum", "fmt", "hash", "hex", "json", "list", "math", "path", "rand", "ruby", "text", "times"}

// Modules is for an Environment that supplies some of the modules.
type Modules interface {
	// Module gives the functions of a module, or nil.
	Module(name string) map[string]Builtin
}

// CheckModule refuses a name that is not one of the modules that scripts may import.
func CheckModule(name string) error {
	if name == "os" {
		return errors.New("the os module cannot be imported, because its changes would bypass dry runs and history; " +
			"use resources, or shell, exists, read_file and glob")
	}
	if !slices.Contains(modules, name) {
		return fmt.Errorf(`there is no module %q%s; a library is imported as "cookbook/library"`, name, diag.Suggest(name, modules))
	}
	return nil
}

// importModule runs a library once, and gives every importer the same result.
func (rt *Runtime) importModule(name string, from *File) (object, error) {
	if exported, started := rt.libraries[name]; started {
		if exported == nil {
			return nil, fmt.Errorf("%q imports itself, by way of the calls below; move what they share into a third library", name)
		}
		return exported, nil
	}
	rt.libraries[name] = nil
	exported, err := rt.loadModule(name, from)
	if err != nil {
		delete(rt.libraries, name)
		return nil, err
	}
	rt.libraries[name] = exported
	return exported, nil
}

func (rt *Runtime) loadModule(name string, from *File) (object, error) {
	if strings.Contains(name, "/") {
		file, err := rt.env.Library(name, from)
		if err != nil {
			return nil, err
		}
		return rt.run(file)
	}
	if err := CheckModule(name); err != nil {
		return nil, err
	}
	if name == "ruby" {
		return rubyModule(), nil
	}
	if source, ok := stdlib.SourceModules[name]; ok {
		return rt.run(&File{Name: name + " module", Text: []byte(source)})
	}
	module := &dict{fields: map[string]object{}, frozen: true}
	if outer, ok := rt.env.(Modules); ok {
		for key, f := range outer.Module(name) {
			module.fields[key] = &builtinObject{name: name + "." + key, run: f}
		}
	}
	if name == "list" {
		for key, f := range listModule() {
			module.fields[key] = &builtinObject{name: name + "." + key, core: f.call}
		}
	}
	for key, member := range stdlib.BuiltinModules[name] {
		module.fields[key] = rt.fromTengo(member, name+"."+key)
		if replacement, found := replacements[name+"."+key]; found {
			module.fields[key] = &builtinObject{name: name + "." + key, core: replacement.call}
		}
	}
	return module, nil
}

// replacements holds our versions of modules' functions, where Tengo's would vary from run to
// run, round integers or write to stdout.
var replacements = map[string]coreFunction{
	"json.encode": {1, 1, "value", encodeJSON},
	"json.decode": {1, 1, "text", decodeJSON},
	"fmt.sprintf": {1, -1, "pattern, values…", format},
	"fmt.print":   {0, -1, "values…", printToLog},
	"fmt.println": {0, -1, "values…", printToLog},
	"fmt.printf":  {0, -1, "pattern, values…", printToLog},
}

func encodeJSON(c *Call) (object, error) {
	v, err := c.Value(0)
	if err != nil {
		return nil, err
	}
	encoded, err := ToJSON(v, 0)
	return &tengo.Bytes{Value: []byte(encoded)}, cmp.Or(err, c.Charge(len(encoded)/bytesPerStep))
}

// ToJSON is document.ToJSON within the limit of a string.
func ToJSON(v any, indent int) (string, error) {
	if err := (limit.Notation{Control: len(`\u0000`), Indent: indent}).Check(v); err != nil {
		return "", err
	}
	encoded, err := document.ToJSON(v, strings.Repeat(" ", indent))
	return encoded, cmp.Or(err, limit.Text(len(encoded)))
}

// decodeJSON answers bad input with an error value, as Tengo's does.
func decodeJSON(c *Call) (object, error) {
	encoded, err := c.String(0)
	if err != nil {
		return nil, err
	}
	if err := limit.ParsedJSON(encoded); err != nil {
		return nil, err
	}
	n, invalid := document.ParseJSON("the JSON text", []byte(encoded))
	if invalid == nil {
		return c.rt.fromValue(n.Plain()), c.Charge(len(encoded) / bytesPerStep)
	}
	return tengo.FromInterface(invalid)
}

func printToLog(c *Call) (object, error) {
	const stepsPerLine = 300
	parts := c.args
	if c.Name == "fmt.printf" && c.Len() > 0 {
		formatted, err := format(c)
		if err != nil {
			return nil, err
		}
		parts = []object{c.rt.noteCall(nil, formatted, c.args)}
	}
	var line strings.Builder
	for i, part := range parts {
		shown, err := c.rt.display(part)
		if err != nil {
			return nil, c.badArgument(i, err)
		}
		if err := limit.Text(line.Len() + len(shown)); err != nil {
			return nil, err
		}
		line.WriteString(shown)
	}
	c.rt.env.Print(strings.TrimSuffix(line.String(), "\n"), c.At)
	return tengo.UndefinedValue, c.Charge(stepsPerLine + line.Len()/bytesPerStep)
}
