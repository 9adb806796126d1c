package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"agentd/converger"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

func TestTheCatalogNamesOnlyWhatOurTypesHave(t *testing.T) {
	for _, dialect := range []Dialect{Chef, Itamae} {
		for name := range types(dialect) {
			if theirs, _ := Resource(dialect, name); theirs.Unported == "" {
				t.Run(string(dialect)+" "+name, func(t *testing.T) { checkType(t, theirs) })
			}
		}
	}
}

func sourceNames(list string) (names []string) {
	for item := range strings.FieldsSeq(list) {
		name, _, _ := strings.Cut(item, ">")
		names = append(names, name)
	}
	return names
}

func checkType(t *testing.T, theirs *Type) {
	all := converger.Types()
	index := slices.IndexFunc(all, func(ours *resource.Type) bool { return ours.Name == theirs.Name })
	if index < 0 {
		t.Fatalf("there is no type %s", theirs.Name)
	}
	ours, known := all[index], resource.CommonProperties()
	for _, p := range ours.Properties() {
		known = append(known, p.Name)
	}
	for _, name := range sourceNames(theirs.actions) {
		if err := ours.CheckAction(theirs.Action(name).Name, diag.Pos{}); err != nil {
			t.Error(err)
		}
	}
	// Each list of actions begins with the source's default, unless that is nothing.
	if first := theirs.Action(sourceNames(theirs.actions)[0]).Name; ours.Actions[0].Name != first && ours.Actions[0].Name != resource.Nothing {
		t.Errorf("the default action is %s, not %s", ours.Actions[0].Name, first)
	}
	names := slices.AppendSeq(sourceNames(theirs.same), maps.Keys(theirs.rules))
	for _, name := range names {
		if p := theirs.Property(name, Value{}); p.Name != "" && !slices.Contains(known, p.Name) {
			t.Errorf("there is no property %s", p.Name)
		}
		additions, _ := theirs.Complete(Declaration{Name: Literal("/a"), Properties: map[string]Value{name: {}}, CommandGuard: true})
		for _, a := range additions {
			if !slices.Contains(known, a.Property) {
				t.Errorf("there is no property %s to add", a.Property)
			}
		}
	}
}

func TestWhatADeclarationBecomes(t *testing.T) {
	// A declaration is the type and then name=literal, or a bare name for a computed value.
	for _, c := range []struct {
		dialect      Dialect
		source, want string
	}{
		{Chef, "file mode user=app backup=false", "file mode(mode) owner"},
		{Chef, "file backup=5", "unported"},
		{Chef, "file rights", "unported"},
		{Chef, "subversion", "unported"},
		{Chef, "template path", `template path source:"name.j2"`},
		{Chef, "execute user=root", "execute user"},
		{Chef, "execute user=app not_if=x", "execute user not_if(guard) login:false"},
		{Chef, "python cwd not_if=x", `script cwd not_if(guard) interpreter:"python" guards_inherit:false`},
		{Chef, `cron command=date+\%F`, "cron command"},
		{Chef, "cron command=date+%F mailto", "cron command mailto escape_percent:false adopt:true"},
		{Chef, "hostname", "hostname ipaddress:node.ipaddress compile_time:true"},
		{Chef, "service provider=Chef::Provider::Service::Systemd", "service"},
		{Chef, "service provider=Chef::Provider::Service::Upstart", "unported"},
		{Itamae, "file", "file"},
		{Itamae, "file content", `file content mode_on_write:"0600"`},
		{Itamae, "file user=app", "unported"},
		{Itamae, "remote_file source=auto mode", "cookbook_file source(recipe file) mode"},
		{Itamae, "http_request url mode", "remote_file source mode"},
		{Itamae, "directory", "directory recursive:true"},
		{Itamae, "execute user=app", "execute user start_in_home:true"},
		{Itamae, "execute user=app cwd=/srv", "execute user cwd"},
		{Itamae, "git revision=v1.2", `git revision checkout_branch:"deploy"`},
		{Itamae, "git revision=main", "unported"},
	} {
		if got := describe(c.dialect, strings.Fields(c.source)); got != c.want {
			t.Errorf("%s: %s becomes %s, want %s", c.dialect, c.source, got, c.want)
		}
	}
}

func describe(dialect Dialect, words []string) string {
	theirs, _ := Resource(dialect, words[0])
	result, unported := theirs.Name, theirs.Unported
	d := Declaration{Name: Literal("/etc/name"), Properties: map[string]Value{}}
	for _, word := range words[1:] {
		name, text, isLiteral := strings.Cut(word, "=")
		d.Properties[name], d.CommandGuard = Value{isLiteral, text}, d.CommandGuard || name == "not_if"
		p := theirs.Property(name, d.Properties[name])
		if unported += p.Unported; p.Name != "" {
			result += strings.TrimSuffix(fmt.Sprintf(" %s(%s)", p.Name, p.Conversion), "()")
		}
	}
	additions, why := theirs.Complete(d)
	for _, a := range additions {
		result += " " + a.Property + ":" + a.Code
	}
	if unported+why != "" {
		return "unported"
	}
	return result
}
