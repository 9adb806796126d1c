package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var erbCases = flag.Int("erb-cases", 60, "how many generated templates to render with each of Erubis and ERB, and with their translations")

// erbTexts are hard for ERB, for Jinja2 or for the way from one to the other.
var erbTexts = []string{
	"\n", "\n", "\n\n", "  ", "\t", " \n", "word", "a line\n", "  indented\n", "\r\n", "x\r\n  ", "\r", "{", "}", "{{ x }}", "{% if %}", "{# c #}", "{{{", "%}", "#}", "-", "+",
	"{{ a }} {{ b }} {{ c }}\n", "{% raw %}{{ {% endraw %}", "<%% a %>", "<%%= @a -%>\n", "%%> ", "%>", "< %", `\`, `\n'"#{x}`, "$", "\ufeff", "\x00",
}

// erbValues are the variables' values as JSON, and erbCode has expressions that take any of them for «».
var (
	erbValues = []string{`null`, `true`, `false`, `0`, `1`, `-12`, `1.0`, `2.5e20`, `""`, `"text"`, `"{{ x }}\n"`, `[]`, `[1, "a", null, [true]]`, `{}`, `{"z": 1, "a": {"items": false}}`}
	erbCode   = []string{
		"«»", "«»", "«».inspect", "«» || «»", "«» && «»", "«» == «»", "«» == 1", "«» != false", "«».nil?", "!«»", `"a#{«»}#{«» == 0}"`, `"yes" if «»`, "[«», «»].compact.join(',')",
		"[0, 1].include?(«»)", "«».is_a?(Hash)", "«».is_a?(Integer)", "«».is_a?(Array)", "«».to_json", "defined?(@x)", "defined?(@missing)", "@map.keys", "@map['items']", "@map.values.first",
		"@map.map { |k, x| [k, x, «»] }", "@list.select { |x| x }", "@list.sort_by { |x| x.to_s }.size", "@list[1]", "Hash(@map)", "Hash(@missing)", "@map.sort_by { |k, _| k }.to_h",
	}
	erbVariables = []string{"@x", "@y", "@n", "@missing", "@secret", "@loop", "@map['a']", "@map['keys']", "v"}
)

type erbGenerator struct{ *rand.Rand }

func (g erbGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g erbGenerator) value() string {
	if g.IntN(2) == 0 {
		// Chef reads a template as bytes, so that a letter beyond ASCII in its code is several characters.
		return strings.NewReplacer("é", "e", `\u00e9`, "e").Replace(generateRuby(g.Rand, "V", 2))
	}
	code := g.pick(erbCode...)
	for strings.Contains(code, "«»") {
		code = strings.Replace(code, "«»", g.pick(erbVariables...), 1)
	}
	return "(" + code + ")"
}

func (g erbGenerator) tag(opener, code string) string {
	return g.pick("", "", "\n", "  ", "\n\t") + opener + " " + code + " " + g.pick("%>", "-%>") + g.pick("", "\n", "\n", " \n", "\r\n")
}

func (g erbGenerator) statement(code string) string { return g.tag(g.pick("<%", "<%-"), code) }

func (g erbGenerator) body(depth int, inLoop bool) (erb string) {
	for range 1 + g.IntN(4) {
		switch kind := g.IntN(min(10, 6+4*depth)); {
		case kind < 2:
			erb += g.pick(erbTexts...) + g.pick(erbTexts...)
		case kind < 4:
			erb += g.tag("<%=", g.value())
		case kind == 4 && inLoop:
			erb += g.statement(g.pick("next", "break") + " if " + g.value())
		case kind == 4:
			erb += g.tag("<%#", g.pick("a note", "two\nlines #} -"))
		case kind == 5:
			erb += g.statement(g.pick("n += 1", "v = "+g.value(), "v ||= 5", "b << n", "h[s] = n", "h.delete('k')", "a.sort!"))
		case kind == 6:
			erb += g.statement("if "+g.value()) + g.body(depth-1, inLoop) + g.statement(g.pick("else", "elsif "+g.value())) + g.body(depth-1, inLoop) + g.statement("end")
		case kind == 7:
			erb += g.statement("case "+g.value()+"\nwhen nil, 1, String") + g.body(depth-1, inLoop) + g.statement("when true") + g.body(depth-1, inLoop) + g.statement("end")
		default:
			head := g.pick("@list.each do |x|", "@map.each do |k, x|", "@list.each do |k, x|", "@map.each_with_index do |(k, _), x|", "2.times do |x|", "h.dup.each do |k, x|", "@map.each do |x|")
			erb += g.statement(head) + g.tag("<%=", "x") + g.body(depth-1, true) + g.statement("end")
		}
	}
	return erb
}

func (g erbGenerator) template() (erb, variables string) {
	erb = g.pick("", "", "\ufeff") + g.statement("def twice(x, by: 2)\nx * by\nend\ndef greet(name = 'you')\n\"hi #{name}\"\nend\nn = 2; s = 'ab, c'; a = [1, -4]; b = a; h = {'k' => 1}; v = nil")
	erb += g.body(2, false) + g.tag("<%=", "[n, a, h, v]") + g.pick("", "", "é", "\xe9\xff\n")
	value := func() string { return g.pick(erbValues...) }
	return erb, fmt.Sprintf(`{"x": %s, "y": %s, "n": %s, "loop": %s, "list": [%s, %s, %s], "map": {"z": %s, "a": %s}}`,
		value(), value(), value(), value(), value(), value(), value(), value(), value())
}

// erbOracle renders as Chef and itamae do. Hashes print as before Ruby 3.4.
const erbOracle = `%w[json yaml ipaddr uri shellwords digest].each { |name| require name }
class Hash; def inspect; "{" + map { |k, v| "#{k.inspect}=>#{v.inspect}" }.join(", ") + "}"; end; alias to_s inspect; end
require ARGV[0]
JSON.parse(File.read("node.json"))["cases"].each do |name, variables|
  context, path = Object.new, "src/cookbooks/c/templates/#{name}.erb"
  variables.each { |key, value| context.instance_variable_set("@#{key}", value) }
  File.binwrite("want/#{name}", ARGV[0] == "erubis" ? Erubis::Eruby.new(File.binread(path)).evaluate(context) :
    ERB.new(File.binread(path), trim_mode: "-").result(context.instance_eval { binding }))
end`

func TestImportAgreesWithERB(t *testing.T) {
	t.Parallel()
	for tool, library := range map[string]string{"chef": "erubis", "itamae": "erb"} {
		t.Run(library, func(t *testing.T) {
			if exec.CommandContext(t.Context(), "ruby", "-e", "require ARGV[0]", library).Run() != nil {
				t.Skip("there is no ruby with " + library)
			}
			compareTemplates(t, tool, library)
		})
	}
}

func compareTemplates(t *testing.T, tool, library string) {
	folder := t.TempDir()
	write := func(name, text string) {
		t.Helper()
		name = filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil || os.WriteFile(name, []byte(text), 0o666) != nil {
			t.Fatal("cannot write", name)
		}
	}
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(folder, name))
		return string(text)
	}
	run := func(program string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = folder, append(os.Environ(), "AGENTD_STATE_DIR="+folder+"/state")
		return cmd.CombinedOutput()
	}
	var cases []string
	for seed := range *erbCases {
		erb, variables := erbGenerator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}.template()
		write(fmt.Sprintf("src/cookbooks/c/templates/%d.erb", seed), erb)
		cases = append(cases, fmt.Sprintf(`"%d": %s`, seed, variables))
	}
	write("src/cookbooks/c/recipes/default.rb", "")
	write("node.json", `{"cases": {`+strings.Join(cases, ",")+"}}")
	write("want/.keep", "")
	write("got/.keep", "")
	if output, err := run("ruby", "-W0", "-Ku", "-e", erbOracle, library); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var results []struct {
		File, Kind, Status string
		Unported           []struct{ Reason string }
	}
	// The import's exit code only says whether anything is unported.
	if output, _ := run("agent", "import", tool, "src", "imported", "--json"); json.Unmarshal(output, &results) != nil {
		t.Fatalf("%s", output)
	}
	var whole []string
	var recipe strings.Builder
	for _, result := range results {
		if name := strings.TrimSuffix(filepath.Base(result.File), ".erb"); result.Kind == "template" && result.Status == "translated" {
			whole = append(whole, name)
			write("repo/cookbooks/c/templates/"+name+".j2", read("imported/cookbooks/c/templates/"+name+".j2"))
			fmt.Fprintf(&recipe, "template(%q, {variables: node.cases[%q], ignore_failure: true})\n", filepath.Join(folder, "got", name), name)
		}
	}
	if t.Logf("%d of %d were translated whole", len(whole), *erbCases); len(whole) < *erbCases*9/10 {
		t.Errorf("too few were translated: %v", results)
	}
	write("repo/cookbooks/c/recipes/default.tengo", recipe.String())
	output, err := run("agent", "run", "--once", "--repo", "repo", "-j", "node.json", "-o", "c")
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range whole {
		if want, got := read("want/"+name), read("got/"+name); got != want {
			_, complaint, _ := strings.Cut(string(output), "/"+name+".j2:")
			t.Errorf("%s gives %q\nbut we give %q %.300s\n%q\n%s", library, want, got, complaint, read("src/cookbooks/c/templates/"+name+".erb"), read("repo/cookbooks/c/templates/"+name+".j2"))
		}
	}
}
