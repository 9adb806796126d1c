package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var rubyCases = flag.Int("ruby-cases", 150, "how many generated programs to run through Ruby and through their translation")

// rubyGrammar has the forms of each type, where «X» is an expression of the type X. The first three have no parts.
// I is an integer, F a float, S a string, A a list of integers, W one of strings, H a hash, B a condition, V anything,
// R a regexp and T a statement. No form raises an error in Ruby.
var rubyGrammar = map[string][]string{
	"I": {"n", "-7", "0", "3", "0o17", "(«I» + «I»)", "(«I» - «I»)", "(«I» * 3)", "(«I» / -2)", "(«I» % -5)", "«S».length", "«S».to_i", "«A».sum", "«F».round", "«F».floor",
		"«H».size", "(«B» ? «I» : «I»)", "(«A».first || «I»)", "«H».fetch('a', «I»)", "«A».inject(1) { |t, x| t + x }", "twice(«I»)", "twice(«I», by: «I»)", "«A».count(&:even?)", "(«I»).abs"},
	"F": {"2.5", "30.0", "-0.125", "(«F» * «I»)", "(«I» / 4.0)", "(«F» % 2)", "«S».to_f", "(«F» / 3).round(2)", "(«I»).to_f"},
	"S": {"s.dup", `""`, `" a,b  c\n"`, `'12é\n'`, `"x\ty\u00e9\#{"`, `"<#{«V»}>"`, "(«S» + «S»)", "«S».upcase", "«S».strip", "«S».chomp", "«S».capitalize", "«W».join(«S»)", "«V».inspect", "«V».to_s",
		`«S».gsub(«R», '<\0>')`, `«S».sub(«R») { |m| m.upcase }`, `«S».gsub(/(\w)(,)?/) { "#{$2}#{$1}" }`, `«S».tr("a-c", "X")`, `format("%03d %-4s %.1f", «I», «S», «F»)`, "«S».center(7, 'ab')",
		"«V».to_json", "File.join(«S», «S»)", "File.basename(«S»)", "(case «V» when nil then 'nil' when 0..3, «R» then 'few' when Array then 'list' else 'other' end)", "greet", "greet(«S»)"},
	"A": {"a.dup", "[]", "[3, 1, 2, 3]", "(«A» + «A»)", "(«A» - «A»)", "(«A» | «A»)", "«A».map { |x| x * «I» }", "«A».select { |x| x > «I» }", "«A».sort", "«A».uniq.reverse", "(1..«I» % 4).to_a",
		"«H».values", "«W».map(&:size)", "[«I», *«A»]", "«A».first(2)", "«A».map { |x| next 0 if «B»; x }", "[«A», [«A»]].flatten"},
	"W": {"%w[b a\\ c]", "['', 'x']", "s.chars", "«S».split", "«S».split(«R»)", "«S».split(',', -1)", "«S».lines", "«H».keys", `«H».map { |k, v| "#{k}=#{v}" }`, `«S».scan(/\w/)`, "«W».sort"},
	"H": {"h.dup", "({})", "({'z' => 1, 'a' => 0})", "«H».merge(«H»)", "({«S» => «I», 'b' => «I»})", "«H».select { |_, v| v > «I» }", "«H».sort.to_h", "«H».transform_values { |v| v + «I» }"},
	"R": {"/^/", `/\s+/`, "/[a-c]$/", `/\h/`, `/(?<=a),/`, `/\w\Z/`, "//", "/B/i", `/[^\d\s]/`, "/[[:alpha:]]+/"},
	"B": {"v", "true", "nil", "«V»", "(«I» < «I»)", "(«V» == «V»)", "!(«B»)", "(«B» && «B»)", "(«B» || «B»)", "«S».empty?", "(«S» =~ «R»)", "«A».include?(«I»)", "«H».key?(«S»)", "«A».any? { |x| «B» }", "«V».nil?"},
	"V": {"v", "nil", "false", "(«I»)", "(«F»)", "«S»", "«A»", "«W»", "«H»", "(«B»)", "«A»[«I»]", "«H»[«S»]", "«S»[«I», 2]", "«A»[1..«I»]", "«S»[«R»]", "«W».first&.length", "(«V» || «V»)", "«A».max", "(«V» if «B»)"},
	"T": {"n += 1", "v ||= 5", "b << n", "v = «V»", "n = «I» % 100", "s << «S»", "s.gsub!(«R», '-')", "h[«S»] = «I»", "h['q'] ||= «I»", "a.concat(«A»)", "h.delete(«S»)", "n, v = «I» % 9, n", "v, w = «A»",
		"if «B»\nw = «V»\n«T»\nelsif «B»\n«T»\nend\nv = w", "begin\n«T»\nend unless «B»", "«A».first(3).each do |x|\nnext if x == 1\nbreak if «B»\nn += x\nend", "«H».each { |k, x| s << k }",
		"i = 0\nwhile i < 2\ni += 1\nv = «V»\nend", "v = if «B»\n«T»\n«V»\nend", "v = $1 if «S» =~ /(\\w+)/", "v = ->(x) { return x if «B»; n }.call(«V»)",
		"v = <<~A + <<-'B'\n  x#{n} y\n\t\\tz\n   w\nA\n q\\n\n B", "«W».each_with_index { |x, j| h[x] = j }"},
}

var rubyPart = regexp.MustCompile(`«.»`)

func generateRuby(random *rand.Rand, kind string, depth int) string {
	forms := rubyGrammar[kind]
	if depth <= 0 && kind != "R" {
		forms = forms[:3]
	}
	return rubyPart.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(part string) string {
		return generateRuby(random, strings.Trim(part, "«»"), depth-1)
	})
}

func generateRubyRecipe(seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	program := "def twice(x, by: 2)\nx * by\nend\ndef greet(name = 'you')\nreturn 'nobody' if name.empty?\n\"hi #{name}\"\nend\n" +
		"n = 2\ns = 'ab, c'\na = [1, -4]\nb = a\nh = {'k' => 1}\nv = nil\n"
	for range 3 {
		program += generateRuby(random, "T", 3) + "\n"
	}
	return program + fmt.Sprintf("node.default['out']['%d'] = [n, s, a, h, v, %s].inspect\n", seed, generateRuby(random, "V", 4))
}

// Ruby 3.4 changed how a hash prints, and the translation keeps the older form.
const rubyOracle = `require "json"
class Hash; def inspect; "{" + map { |k, v| "#{k.inspect}=>#{v.inspect}" }.join(", ") + "}"; end; alias to_s inspect; end
def node; $node ||= Struct.new(:default).new({"out" => {}}); end
ARGV.each { |path| load path }
puts JSON.generate(node.default["out"])`

func TestImportAgreesWithRuby(t *testing.T) {
	if _, err := exec.LookPath("ruby"); err != nil {
		t.Skip("there is no ruby")
	}
	folder := t.TempDir()
	run := func(result any, program string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		var complaints strings.Builder
		cmd.Dir, cmd.Stderr, cmd.Env = folder, &complaints, append(os.Environ(), "AGENTD_STATE_DIR="+folder+"/state")
		// The import's exit code only says whether anything is unported.
		if output, err := cmd.Output(); json.Unmarshal(output, result) != nil {
			t.Fatalf("%s: %v\n%s%s", program, err, output, &complaints)
		}
	}
	recipes, programs := filepath.Join(folder, "src/cookbooks/c/recipes"), map[string]string{}
	if err := os.MkdirAll(recipes, 0o777); err != nil {
		t.Fatal(err)
	}
	oracle := []string{"-W0", "-Ku", "-e", rubyOracle}
	for seed := range *rubyCases {
		name := fmt.Sprint(seed)
		programs[name], oracle = generateRubyRecipe(seed), append(oracle, filepath.Join(recipes, name+".rb"))
		if err := os.WriteFile(oracle[len(oracle)-1], []byte(programs[name]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var want, got map[string]string
	var results []struct{ File, Status string }
	run(&want, "ruby", oracle...)
	run(&results, "agent", "import", "chef", "src", "repo", "--json")
	var whole []string
	for _, result := range results {
		if result.Status == "translated" {
			whole = append(whole, "c::"+strings.TrimSuffix(filepath.Base(result.File), ".rb"))
		}
	}
	if t.Logf("%d of %d were translated whole", len(whole), len(programs)); len(whole) < len(programs)*9/10 {
		t.Error("too few were translated")
	}
	run(&got, "agent", "attrs", "out", "--json", "--repo", "repo", "-o", strings.Join(whole, ","))
	for _, recipe := range whole {
		if name := strings.TrimPrefix(recipe, "c::"); got[name] != want[name] {
			script, _ := os.ReadFile(filepath.Join(folder, "repo/cookbooks/c/recipes", name+".tengo"))
			t.Errorf("Ruby gives %s\nbut we give %s\n%s\n%s", want[name], got[name], programs[name], script)
		}
	}
}
