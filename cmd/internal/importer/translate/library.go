package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// adviceFor says what to do about methods and classes that cannot be kept.
var adviceFor = byName(map[string]string{
	"eval instance_eval class_eval instance_exec": "eval runs Ruby that is known only at run time; write the cases out",
	"send public_send define_method respond_to?":  "a method is chosen at run time; write the cases out",
	"YAML Psych":         "Ruby reads YAML in its own way, and has options for writing it; use from_yaml or to_yaml, and compare the result",
	"ENV":                "the environment is changed, or read as a whole; give each command its environment property",
	"FileUtils":          "the host is changed outside a resource; declare a file, directory or link",
	"Time Date DateTime": `Ruby's times have no translation; use import("times")`,
	"Set to_set":         "a Set has no translation; use a list with list.unique, or the keys of a map",
	"Pathname":           `a Pathname has no translation; use a string with import("path")`,
	"Hash":               "a hash with a default has no translation; read it with get(map, key, fallback)",
	"defined?":           "defined? asks about Ruby's own names; test the value, or remove the test",
})

// standardLibrary lists what may be required without an effect. Each use is judged where it stands.
var standardLibrary = strings.Fields("base64 date digest digest/md5 digest/sha1 digest/sha2 English erb etc fileutils ipaddr json net/http open-uri openssl " +
	"pathname resolv securerandom set shellwords socket tempfile time timeout tmpdir uri yaml")

// kernel translates a call without a receiver.
func (t *Translator) kernel(n *syntax.Call) Value {
	switch {
	case n.Name == "lambda" || n.Name == "proc":
		return t.proc(n, n.Name == "lambda")
	case n.Block != nil || n.Pass != nil:
	case n.Name == "yield" || n.Name == "block_given?":
		def, ok := t.scope.frame().node.(*syntax.Def)
		if !ok {
			break
		}
		block := t.find(t.signature(def).block).target
		if n.Name == "yield" {
			return Value{Expr: target.Ruby("yield", append([]target.Expr{block}, t.released(n.Args)...)...), Type: Of(Any)}
		}
		return Boolean(target.Op(block, "!=", target.Null()))
	case n.Name == "defined?" && len(n.Args) == 1 && t.isVariable(n.Args[0]):
		return Value{Expr: target.Text("local-variable"), Test: &target.Literal{Value: true}, Type: Of(String)}
	case n.Name == "defined?" && len(n.Args) == 1 && slices.Contains([]string{"ChefSpec", "RSpec"}, strings.Trim(t.File.Source(n.Args[0]), "():")):
		// These are loaded only by tests.
		return Value{Expr: target.Null(), Test: &target.Literal{Value: false}, Type: Of(Nil)}
	case len(n.Args) > 0:
		if v, ok := t.kernelFunction(n); ok {
			return v
		}
	}
	if advice, ok := adviceFor()[n.Name]; ok {
		return t.Refuse(n, "%s", advice)
	}
	return t.Refuse(n, "%s is not known; define it in a library, or write what it does in Tengo", n.Name)
}

func (t *Translator) kernelFunction(n *syntax.Call) (Value, bool) {
	first, single := n.Args[0], len(n.Args) == 1
	switch n.Name {
	case "format", "sprintf":
		pattern := t.Read(first)
		call := target.Ruby("format", pattern.Expr)
		for _, arg := range n.Args[1:] {
			v := t.Read(arg)
			t.formatted(n, pattern, v.Type)
			call.Args = append(call.Args, v.Expr)
		}
		return Value{Expr: call, Type: Of(String), Fresh: true}, true
	case "raise", "fail":
		message := n.Args[len(n.Args)-1]
		if class, ok := message.(*syntax.Constant); ok {
			return Value{Expr: target.Builtin("fail", target.Text(class.Name)), Type: Of(Nil)}, true
		}
		if made, ok := message.(*syntax.Call); ok && made.Name == "new" && len(made.Args) == 1 {
			message = made.Args[0]
		}
		return t.Log("fail", message), true
	case "puts", "warn":
		return t.Log(map[string]string{"puts": "info", "warn": "warn"}[n.Name], first), single
	case "Array":
		return t.wrapped(n, t.Value(first)), single
	case "Hash":
		v := t.Value(first)
		t.Release(v.Type)
		return Value{Expr: target.Ruby("to_h", v.Expr), Type: Of(Map)}, single && !v.Type.holdsSymbol(0)
	case "Integer":
		return Value{Expr: target.Ruby("integer", t.Read(first).Expr), Type: Of(Int)}, single
	case "String":
		return Value{Expr: target.Ruby("to_s", t.Shown(first, t.Value(first))), Type: Of(String)}, single
	case "URI":
		return Value{Expr: target.Ruby("uri", t.Read(first).strict()), Type: Of(Object)}, single
	case "require":
		if name, _ := syntax.Literal(first); !slices.Contains(standardLibrary, name) {
			t.Refuse(n, "the library %s is Ruby's alone; do its work with a resource or a command", t.File.Source(first))
		}
		return Boolean(&target.Literal{Value: true}), true
	}
	return Value{}, false
}

// Log calls info, warn or fail with a message.
func (t *Translator) Log(function string, message syntax.Node) Value {
	return Value{Expr: target.Builtin(function, t.Shown(message, t.Read(message))), Type: Of(Nil)}
}

// classMethod is a method of one of Ruby's classes. kind is its result's, where List is a list of strings.
type classMethod struct {
	least, most int
	kind        Kind
	build       func(args ...target.Expr) target.Expr
}

func calling(module, name string) func(...target.Expr) target.Expr {
	return func(args ...target.Expr) target.Expr {
		if module == "" {
			return target.Builtin(name, args...)
		}
		return target.Helper(module, name, args...)
	}
}

func fileTest(flag string) classMethod {
	return classMethod{1, 1, Bool, func(args ...target.Expr) target.Expr {
		return target.Op(target.Field(Shell(target.ListOf(target.Text("test"), target.Text(flag), args[0])), "status"), "==", target.Int(0))
	}}
}

var classMethods = map[string]classMethod{
	"File.exist?":      {1, 1, Bool, calling("", "exists")},
	"File.exists?":     {1, 1, Bool, calling("", "exists")},
	"File.file?":       fileTest("-f"),
	"File.directory?":  fileTest("-d"),
	"Dir.exist?":       fileTest("-d"),
	"File.symlink?":    fileTest("-L"),
	"File.executable?": fileTest("-x"),
	"File.read":        {1, 1, String, calling("", "read_file")},
	"File.writable?":   fileTest("-w"),
	"File.readable?":   fileTest("-r"),
	"File.blockdev?":   fileTest("-b"),
	"File.chardev?":    fileTest("-c"),
	"File.socket?":     fileTest("-S"),
	"File.stat":        printed("stat", "stat", "-L", "-c", "%u:%g:%s", "--"),
	"Etc.getpwnam":     printed("passwd", "getent", "passwd", "--"),
	"Etc.getpwuid":     printed("passwd", "getent", "passwd", "--"),
	"Etc.getgrnam":     printed("group", "getent", "group", "--"),
	"Etc.getgrgid":     printed("group", "getent", "group", "--"),
	"File.readlink":    pathFrom("readlink"),
	"File.realpath":    pathFrom("realpath", "-e"),
	"Dir.children":     {1, 1, List, func(args ...target.Expr) target.Expr { return listing("-A", args[0]) }},
	"Dir.entries":      {1, 1, List, func(args ...target.Expr) target.Expr { return listing("-a", args[0]) }},
	"File.readlines": {1, 1, List, func(args ...target.Expr) target.Expr {
		return target.Ruby("lines", target.Builtin("read_file", args...))
	}},
	"File.join":     {1, many, String, calling("ruby", "file_join")},
	"File.basename": {1, 2, String, calling("ruby", "basename")},
	"File.dirname":  {1, 1, String, calling("ruby", "dirname")},
	"File.extname":  {1, 1, String, calling("ruby", "extname")},

	"JSON.parse":                    {1, 1, Any, calling("", "from_json")},
	"JSON.generate":                 {1, 1, String, calling("ruby", "to_json")},
	"JSON.dump":                     {1, 1, String, calling("ruby", "to_json")},
	"JSON.pretty_generate":          {1, 1, String, calling("ruby", "pretty_json")},
	"Base64.encode64":               {1, 1, String, calling("ruby", "encode64")},
	"Base64.strict_encode64":        {1, 1, String, calling("ruby", "strict_encode64")},
	"Base64.decode64":               {1, 1, String, calling("ruby", "decode64")},
	"Base64.strict_decode64":        {1, 1, String, calling("ruby", "decode64")},
	"Digest::MD5.hexdigest":         {1, 1, String, calling("hash", "md5")},
	"Digest::SHA1.hexdigest":        {1, 1, String, calling("hash", "sha1")},
	"Digest::SHA256.hexdigest":      {1, 1, String, calling("hash", "sha256")},
	"Digest::SHA512.hexdigest":      {1, 1, String, calling("hash", "sha512")},
	"Regexp.escape":                 {1, 1, String, calling("ruby", "regexp_escape")},
	"Regexp.quote":                  {1, 1, String, calling("ruby", "regexp_escape")},
	"Regexp.new":                    {1, 1, Regexp, calling("ruby", "regexp")},
	"Shellwords.escape":             {1, 1, String, calling("ruby", "shellescape")},
	"Shellwords.shellescape":        {1, 1, String, calling("ruby", "shellescape")},
	"Shellwords.join":               {1, 1, String, calling("ruby", "shelljoin")},
	"Shellwords.shelljoin":          {1, 1, String, calling("ruby", "shelljoin")},
	"Shellwords.split":              {1, 1, List, calling("ruby", "shellsplit")},
	"Shellwords.shellsplit":         {1, 1, List, calling("ruby", "shellsplit")},
	"Gem::Version.new":              {1, 1, Object, calling("ruby", "version")},
	"IPAddr.new":                    {1, 1, Object, calling("ruby", "ipaddr")},
	"URI.parse":                     {1, 1, Object, calling("ruby", "uri")},
	"URI.encode_www_form_component": {1, 1, String, calling("ruby", "encode_www_form_component")},
	"Hash.[]":                       {1, 1, Map, calling("ruby", "to_h")},
}

// library translates a call on one of Ruby's classes.
func (t *Translator) library(class string, n *syntax.Call) Value {
	name := strings.Replace(class+"."+n.Name, "IO.read", "File.read", 1)
	if name == "Proc.new" {
		return t.proc(n, false)
	} else if isGlob(n) {
		return t.glob(n)
	}
	if m, ok := classMethods[name]; ok && n.Block == nil && n.Pass == nil && len(n.Args) >= m.least && len(n.Args) <= m.most {
		v := Value{Type: Of(m.kind), Fresh: m.kind == String || m.kind == List}
		var args []target.Expr
		for _, arg := range n.Args {
			// File.join takes a list as it takes the list's items.
			if splat, ok := arg.(*syntax.Splat); ok && name == "File.join" {
				arg = splat.Value
			}
			given := t.Read(arg)
			if m.kind == Map {
				t.Release(given.Type)
			}
			args = append(args, given.Expr)
		}
		if v.Expr = m.build(args...); m.kind == List {
			v.Type = t.container(n, "result", List, Of(String))
		} else if name == "JSON.parse" {
			// Its keys are strings at every depth, so a symbol finds nothing there.
			v.Type = t.container(n, "result", Any)
			t.put(v.Type, v.Type)
			t.add(&v.Type.inside().computed, String)
		}
		return v
	}
	if n.Block == nil && n.Pass == nil {
		if v, ok := t.specialClassMethod(name, n); ok {
			return v
		}
	}
	if advice, ok := adviceFor()[class]; ok {
		return t.Refuse(n, "%s", advice)
	}
	return t.Refuse(n, "%s has no translation; write what it does in Tengo", name)
}

func (t *Translator) specialClassMethod(name string, n *syntax.Call) (Value, bool) {
	switch count := len(n.Args); {
	case name == "Regexp.last_match" && count <= 1:
		return t.lastMatch(t.released(n.Args)...), true
	case strings.HasPrefix(name, "ENV."):
		return t.environment(n)
	case name == "YAML.dump" && count == 1:
		v := t.Read(n.Args[0])
		t.dumped(n.Args[0], v.Type)
		return Value{Expr: target.Ruby("dump_yaml", v.Expr), Type: Of(String), Fresh: true}, v.Type.May(List | Map)
	case (name == "Hash.new" || name == "Hash.[]") && count == 0:
		return Value{Expr: &target.Map{}, Type: t.container(n, "result", Map)}, true
	case name == "Array.new" && count == 0:
		return t.List(n, nil), true
	case name == "Array.new" && count == 2:
		size, item := t.Read(n.Args[0]), t.Value(n.Args[1])
		return Value{Expr: target.Ruby("multiply", target.ListOf(item.Expr), size.strict()), Type: t.container(n, "result", List, item.Type)}, size.Type.Is(Int)
	case name == "String.new" && count == 0:
		return Value{Expr: target.Text(""), Type: Of(String), Fresh: true}, true
	case name == "File.zero?" && count == 1:
		return t.using(t.Read(n.Args[0]), func(path Value) Value {
			return Boolean(target.Op(target.Builtin("exists", path.Expr), "&&", target.Not(fileTest("-s").build(path.Expr))))
		}), true
	case name == "File.size?" && count == 1:
		return t.using(t.Read(n.Args[0]), func(path Value) Value {
			size := target.Builtin("len", target.Builtin("read_file", path.Expr))
			test := target.Op(target.Builtin("exists", path.Expr), "&&", target.Op(size, ">", target.Int(0)))
			return Value{Expr: &target.Choice{Condition: test, Then: size, Else: target.Null()}, Test: test, Type: Of(Int | Nil)}
		}), true
	}
	return Value{}, false
}
