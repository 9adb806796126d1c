package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/data"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// functions holds the calls that take the same arguments here.
var functions = map[string]struct {
	name        string
	kind        translate.Kind
	least, most int
}{
	"platform?":        {"platform", translate.Bool, 1, 100},
	"platform_family?": {"platform_family", translate.Bool, 1, 100},
	"data_bag":         {"data_bag", translate.List, 1, 1},
	"data_bag_item":    {"data_bag_item", translate.Map, 2, 2},
}

// hostTests holds chef-utils' questions: for each fact, the helpers' names and the values that make them true.
var hostTests = map[string]map[string]string{
	"platform_family": {
		"debian?": "debian", "rhel? el?": "rhel", "fedora?": "fedora", "amazon? amazon_linux?": "amazon", "suse?": "suse", "arch? arch_linux?": "arch",
		"gentoo?": "gentoo", "windows?": "windows", "macos? mac? osx? mac_os_x?": "mac_os_x", "freebsd?": "freebsd", "openbsd?": "openbsd", "aix?": "aix",
		"solaris? solaris2?": "solaris2", "smartos?": "smartos",
		"redhat_based?": "rhel fedora", "fedora_derived?": "rhel fedora amazon", "rpm_based?": "rhel fedora amazon suse",
	},
	"platform": {
		"ubuntu? ubuntu_platform?": "ubuntu", "debian_platform?": "debian", "raspbian? raspbian_platform?": "raspbian", "linuxmint? mint?": "linuxmint",
		"redhat? redhat_platform? redhat_enterprise?": "redhat", "centos? centos_platform?": "centos", "oracle? oracle_platform? oracle_linux?": "oracle",
		"amazon_platform?": "amazon", "fedora_platform?": "fedora", "suse_platform?": "suse", "opensuse? opensuse_platform?": "opensuse opensuseleap",
		"bsd_based?": "netbsd freebsd openbsd dragonflybsd",
	},
	"kernel.machine": {
		"intel?": "i86pc i386 x86_64 amd64 i686", "arm?": "armv6l armv7l armhf aarch64 arm64", "armhf?": "armv6l armv7l armhf",
		"_64_bit?": "amd64 x86_64 ppc64 ppc64le s390x ia64 sparc64 aarch64 arm64", "ppc64?": "ppc64", "ppc64le?": "ppc64le", "s390x?": "s390x",
	},
	"os":           {"linux?": "linux", "darwin?": "darwin"},
	"init_package": {"systemd?": "systemd"},
}

func hostTest(name string) target.Expr {
	for fact, helpers := range hostTests {
		for names, values := range helpers {
			if !slices.Contains(strings.Fields(names), name) {
				continue
			}
			wanted, read := strings.Fields(values), indexed(nodeGlobal(), textsOf(strings.Split(fact, ".")))
			switch {
			case strings.HasPrefix(fact, "platform"):
				return target.Builtin(fact, textsOf(wanted)...)
			case len(wanted) == 1:
				return target.Op(read, "==", target.Text(values))
			}
			return target.Builtin("contains", texts(wanted...), read)
		}
	}
	switch name {
	case "docker?":
		return target.Op(target.Builtin("get", nodeGlobal(), texts("virtualization", "systems", "docker")), "==", target.Text("guest"))
	case "kitchen?":
		return target.Op(target.Builtin("lookup", target.Text("env"), target.Text("TEST_KITCHEN")), "!=", target.Text(""))
	}
	return nil
}

func textsOf(all []string) (values []target.Expr) {
	for _, text := range all {
		values = append(values, target.Text(text))
	}
	return values
}

// helper translates one of the methods that Chef gives to recipes.
func (f *file) helper(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	name, count := call.Name, len(call.Args)
	if function, ok := functions[name]; ok && count >= function.least && count <= function.most {
		translated := target.Builtin(function.name)
		for _, arg := range call.Args {
			if splat, ok := arg.(*syntax.Splat); ok && count == 1 && function.kind == translate.Bool {
				arg = splat.Value
			}
			translated.Args = append(translated.Args, t.Read(arg).Expr)
		}
		return translate.Value{Expr: translated, Type: translate.Of(function.kind)}, true
	}
	text := func(s string) (translate.Value, bool) {
		return translate.Value{Expr: target.Text(s), Type: translate.Of(translate.String)}, true
	}
	switch {
	case name == "data_bag_item" && count == 3:
		t.Refuse(call, encrypted)
	case name == "search" && count > 0:
		return f.search(t, call), true
	case (name == "shell_out" || name == "shell_out!") && count > 0:
		return shellOut(t, call), true
	case name == "value_for_platform_family" && count == 1:
		return valueForFamily(t, call), true
	case name == "value_for_platform" && count == 1:
		table := platformTable(t, call.Args[0], func(n syntax.Node) target.Expr {
			if _, isHash := n.(*syntax.Hash); isHash {
				return platformTable(t, n, func(inner syntax.Node) target.Expr { return t.Value(inner).Expr })
			}
			return t.Value(n).Expr
		})
		return translate.Value{Expr: &target.Call{Callee: f.support("chef", name), Args: []target.Expr{table}}, Type: translate.Of(translate.Any)}, true
	case count > 0:
	case name == "cookbook_name" && f.kind == project.Recipe:
		return text(f.cookbook)
	case name == "recipe_name" && f.kind == project.Recipe:
		return text(strings.TrimSuffix(f.script()[strings.LastIndex(f.script(), "/")+1:], ".tengo"))
	case hostTest(name) != nil:
		return translate.Boolean(hostTest(name)), true
	}
	return translate.Value{}, false
}

const encrypted = "an encrypted data bag cannot be read here; store each value with agent secret set, and read it with secret"

// classCall translates a call on one of Chef's classes.
func (f *file) classCall(t *translate.Translator, class string, call *syntax.Call) (translate.Value, bool) {
	if len(call.Args) == 0 {
		return translate.Value{}, false
	}
	switch class + "." + call.Name {
	case "Chef::Log.info":
		return t.Log("info", call.Args[0]), true
	case "Chef::Log.warn", "Chef::Log.error", "Chef::Log.fatal", "Chef::Log.deprecation":
		return t.Log("warn", call.Args[0]), true
	case "Chef::Log.debug", "Chef::Log.trace":
		return translate.Value{Expr: target.Null(), Type: translate.Of(translate.Nil)}, true
	case "Chef::Application.fatal!":
		return t.Log("fail", call.Args[0]), true
	case "Chef::DataBagItem.load":
		return f.helper(t, &syntax.Call{Span: call.Span, Name: "data_bag_item", Args: call.Args})
	case "Chef::EncryptedDataBagItem.load":
		t.Refuse(call, encrypted)
	case "Chef::Config.[]":
		if !readsCachePath(call) {
			t.Refuse(call, "Chef's own settings are not here; write the value, or set an attribute")
		}
		return translate.Value{Expr: f.support("chef", "file_cache_path"), Type: translate.Of(translate.String)}, true
	}
	return translate.Value{}, false
}

// platformTable translates a hash whose keys may be lists of names.
func platformTable(t *translate.Translator, n syntax.Node, value func(syntax.Node) target.Expr) *target.Map {
	const advice = "the table of platforms is computed; write it out, or test platform() in an if"
	hash, ok := n.(*syntax.Hash)
	if !ok {
		t.Refuse(n, advice)
	}
	table := &target.Map{Tall: hash.Line != hash.EndLine}
	for _, pair := range hash.Pairs {
		keys := []syntax.Node{pair.Key}
		if list, ok := pair.Key.(*syntax.Array); ok {
			keys = list.Items
		}
		layout, v := t.Layout(pair), value(pair.Value)
		for _, key := range keys {
			name, literal := syntax.Literal(key)
			if !literal {
				t.Refuse(n, advice)
			}
			data.Put(table, &target.Item{Layout: layout, Key: name, Value: v})
			layout = target.Layout{}
		}
	}
	return table
}

func valueForFamily(t *translate.Translator, call *syntax.Call) translate.Value {
	var typ translate.Type
	table := platformTable(t, call.Args[0], func(n syntax.Node) target.Expr {
		v := t.Value(n)
		typ = t.Join(typ, v.Type)
		return v.Expr
	})
	chosen := target.Builtin("get", table, target.Field(nodeGlobal(), "platform_family"))
	if i := slices.IndexFunc(table.Items, func(item *target.Item) bool { return item.Key == "default" }); i >= 0 {
		chosen.Args = append(chosen.Args, table.Items[i].Value)
		table.Items = slices.Delete(table.Items, i, i+1)
	} else {
		typ = typ.Or(translate.Nil)
	}
	return translate.Value{Expr: chosen, Type: typ}
}
