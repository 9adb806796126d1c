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
// G a version, N an address, U a URI, D a YAML document, Y a scalar in one, R a regexp and T a statement.
// No form raises an error in Ruby.
var rubyGrammar = map[string][]string{
	"I": {"n", "-7", "0", "3", "0o17", "(«I» + «I»)", "(«I» - «I»)", "(«I» * 3)", "(«I» / -2)", "(«I» % -5)", "«S».length", "«S».to_i", "«A».sum", "«F».round", "«F».floor",
		"«H».size", "(«B» ? «I» : «I»)", "(«A».first || «I»)", "«H».fetch('a', «I»)", "«A».inject(1) { |t, x| t + x }", "twice(«I»)", "twice(«I», by: «I»)", "«A».count(&:even?)", "(«I»).abs",
		"«A».inject(0, :+)", "(«I»).clamp(-1, 4)", "«S».bytesize", "«S»[0, 3].hex", "«S».casecmp(«S»)", "«S».size.succ", "(«G» <=> «G»)", "«N».prefix", "«I».then { _1 + 1 }"},
	"F": {"2.5", "30.0", "-0.125", "(«F» * «I»)", "(«I» / 4.0)", "(«F» % 2)", "«S».to_f", "(«F» / 3).round(2)", "(«I»).to_f",
		"(«I»).fdiv(8)"},
	"S": {"s.dup", `""`, `" a,b  c\n"`, `'12é\n'`, `"x\ty\u00e9\#{"`, `"<#{«V»}>"`, "(«S» + «S»)", "«S».upcase", "«S».strip", "«S».chomp", "«S».capitalize", "«W».join(«S»)", "«V».inspect", "«V».to_s",
		`«S».gsub(«R», '<\0>')`, `«S».sub(«R») { |m| m.upcase }`, `«S».gsub(/(\w)(,)?/) { "#{$2}#{$1}" }`, `«S».tr("a-c", "X")`, `format("%03d %-4s %.1f", «I», «S», «F»)`, "«S».center(7, 'ab')",
		"«V».to_json", "File.join(«S», «S»)", "File.basename(«S»)", "(case «V» when nil then 'nil' when 0..3, «R» then 'few' when Array then 'list' else 'other' end)", "greet", "greet(«S»)",
		"«S».chop", "File.join('a', *«W»)", "'bytes'.byteslice(«I», 2).to_s", "«S».squeeze", "«S».squeeze(' a')", "«W».shelljoin", "URI.encode_www_form_component(«S»)", "«G».to_s", "«N».to_s", "«U».to_s", "«U».path", "Digest::MD5.new.hexdigest(«S»)",
		"ENV.fetch('NO_SUCH_NAME', «S»)", "ENV['PATH'].to_s", "JSON.pretty_generate({'a' => [«I», {'b' => «S»}]})", "«D».to_yaml", "YAML.dump(«D»)", "(1e15 * «I»).to_s"},
	"A": {"a.dup", "[]", "[3, 1, 2, 3]", "(«A» + «A»)", "(«A» - «A»)", "(«A» | «A»)", "«A».map { |x| x * «I» }", "«A».select { |x| x > «I» }", "«A».sort", "«A».uniq.reverse", "(1..«I» % 4).to_a",
		"«H».values", "«W».map(&:size)", "[«I», *«A»]", "«A».first(2)", "«A».map { |x| next 0 if «B»; x }", "[«A», [«A»]].flatten",
		"«A».sort { |x, y| y <=> x }", "«A».rotate(«I»)", "(1..«I» % 9).step(3).to_a", "Array.new(2, «I»)", "«A».take_while { _1 > n }", "«A».drop_while(&:odd?)", "(«I» % 4).times.map { |x| x * 2 }", "«A».each_cons(2).map { |x, y| y - x }",
		"«A».product(«A»).map(&:sum).first(5)", "«A».map.with_index(1) { |x, j| x * j }", "«A».tap { |l| l << «I» }", "«A».each_with_index.select { |_, j| j.even? }.map(&:first)"},
	"W": {"%w[b a\\ c]", "['', 'x']", "s.chars", "«S».split", "«S».split(«R»)", "«S».split(',', -1)", "«S».lines", "«H».keys", `«H».map { |k, v| "#{k}=#{v}" }`, `«S».scan(/\w/)`, "«W».sort",
		"«S».partition(',')", "«S».rpartition(' ')", "«W».grep_v(«R»)", "«W».shelljoin.shellsplit", `'a "b \" c"d  \\e'.shellsplit`},
	"H": {"h.dup", "({})", "({'z' => 1, 'a' => 0})", "«H».merge(«H»)", "({«S» => «I», 'b' => «I»})", "«H».select { |_, v| v > «I» }", "«H».sort.to_h", "«H».transform_values { |v| v + «I» }",
		"«W».tally", "Hash(«H»)", "Hash(nil)", "«H».merge(«H») { |k, x, y| x - y + k.size }", "«H».slice('a', «S»)", "«H».transform_keys(&:upcase)"},
	"G": {"Gem::Version.new('1.10')", "Gem::Version.new('1.9.0')", "Gem::Version.new('1.10.0.rc1')", "Gem::Version.new('1.10-2')", "Gem::Version.new(1.9)", "[«G», «G»].max"},
	"N": {"IPAddr.new('10.1.2.3/8')", "IPAddr.new('10.0.9.1')", "IPAddr.new('2001:DB8:0:0::1/48')", "IPAddr.new('192.0.2.77/255.255.255.192')", "«N».mask(12)"},
	"U": {"URI('https://example.org:443/a?b=1#c')", "URI.parse('HTTP://al@[::1]:8080')", "URI('git+ssh://git@example.org/a.git')"},
	"D": {"[«Y», «Y»]", "({'a' => «Y», 'no' => «Y»})", "({})", "({'l' => «D», 'm' => [«D», «Y», []]})", "[«D», «D», nil, 1.5, true]"},
	"Y": {`%w[yes Null 0o7 089 1_000 1,0 12:30 1.5 1e3 2020-02-30 2020-2-3 /a :b a: 'q' "q" é].rotate(«I» * 5).first`, `" a\n\nb: #c\n"`, `"a \nb"`, "''", `"x\ty"`, `"a\nb"`,
		`(%w[/ a a:].rotate(«I»).first + " it's  long #{«I»}" * 12)`, "(«I»)"},
	"R": {"/^/", `/\s+/`, "/[a-c]$/", `/\h/`, `/(?<=a),/`, `/\w\Z/`, "//", "/B/i", `/[^\d\s]/`, "/[[:alpha:]]+/"},
	"B": {"v", "true", "nil", "«V»", "(«I» < «I»)", "(«V» == «V»)", "!(«B»)", "(«B» && «B»)", "(«B» || «B»)", "«S».empty?", "(«S» =~ «R»)", "«A».include?(«I»)", "«H».key?(«S»)", "«A».any? { |x| «B» }", "«V».nil?",
		"«A».one?(&:even?)", "«H».value?(«I»)", "(«I»).between?(0, 3)", "(«G» >= «G»)", "(«G» == «G»)", "«N».include?(«N»)", "«N».ipv4?", "«N».private?", "ENV.key?('NO_SUCH_NAME')", "defined?(n)"},
	"V": {"v", "nil", "false", "(«I»)", "(«F»)", "«S»", "«A»", "«W»", "«H»", "(«B»)", "«A»[«I»]", "«H»[«S»]", "«S»[«I», 2]", "«A»[1..«I»]", "«S»[«R»]", "«W».first&.length", "(«V» || «V»)", "«A».max", "(«V» if «B»)",
		"«H».key(«I»)", "«H».values_at(*«W»)", "«S».end_with?('c', *«W»)", "«H».values_at('a', «S»)", "«A».slice(«I», 2)", "«A».index { |x| x > «I» }", "«A».reduce(&:+)", "«U».port", "«U».host", "«U».query", "«U».user"},
	"T": {"n += 1", "v ||= 5", "b << n", "v = «V»", "n = «I» % 100", "s << «S»", "s.gsub!(«R», '-')", "h[«S»] = «I»", "h['q'] ||= «I»", "a.concat(«A»)", "h.delete(«S»)", "n, v = «I» % 9, n", "v, w = «A»",
		"if «B»\nw = «V»\n«T»\nelsif «B»\n«T»\nend\nv = w", "begin\n«T»\nend unless «B»", "«A».first(3).each do |x|\nnext if x == 1\nbreak if «B»\nn += x\nend", "«H».each { |k, x| s << k }",
		"i = 0\nwhile i < 2\ni += 1\nv = «V»\nend", "v = if «B»\n«T»\n«V»\nend", "v = $1 if «S» =~ /(\\w+)/", "v = ->(x) { return x if «B»; n }.call(«V»)",
		"v = <<~A + <<-'B'\n  x#{n} y\n\t\\tz\n   w\nA\n q\\n\n B", "«W».each_with_index { |x, j| h[x] = j }",
		"v = b.uniq!&.size", "v = h.reject! { |_, x| x > «I» }&.size", "b.insert(-1, «I» % 9)", "v = a.delete_at(«I»)", "h.store(«S», «I»)", "h.transform_values! { |x| x % 3 }", "b.clear", "b.push(1, *«A»)", "g = proc { |x| x + n }\nv = «A».map(&g)",
		"fs = []\ni = 0\nwhile i < 2\nz = i += 1\nfs << -> { z }\nend\nv = fs.map(&:call)"},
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
const rubyOracle = `%w[json yaml ipaddr uri shellwords digest].each { |name| require name }
class Hash; def inspect; "{" + map { |k, v| "#{k.inspect}=>#{v.inspect}" }.join(", ") + "}"; end; alias to_s inspect; end
def node; $node ||= Struct.new(:default).new({"out" => {}}); end
ARGV.each { |path| load path }
puts JSON.generate(node.default["out"])`

func TestImportAgreesWithRuby(t *testing.T) {
	t.Parallel()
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
