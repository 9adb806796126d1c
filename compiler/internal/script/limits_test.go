package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/stdlib"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

// bounded lists the functions without a limitCheck. Each makes at most a few times as much as it is given.
var bounded = map[string]string{
	"": `bool bytes char float int time type_name f unported is_array is_bool is_bytes is_callable is_char is_error is_float is_function
		is_immutable_array is_immutable_map is_int is_iterable is_map is_null is_string is_time is_undefined len delete has_key get items keys`,
	"base64.": "decode raw_decode url_decode raw_url_decode",
	"hex.":    "decode",
	// These are written in Tengo, and so count their steps.
	"enum.": "all any at chunk each filter find find_key key map value",
	"math.": `abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh dim erf erfc exp exp2 expm1 floor gamma hypot ilogb inf
		is_inf is_nan j0 j1 ldexp log log10 log1p log2 logb max min mod nan nextafter pow pow10 remainder signbit sin sinh sqrt tan tanh trunc y0 y1`,
	"rand.":      "int float intn exp_float norm_float seed read",
	"rand.rand.": "int float intn exp_float norm_float seed read",
	// Tengo checks the size of join and the pads first.
	"text.": `compare contains contains_any count equal_fold has_prefix has_suffix index index_any last_index last_index_any substr title
		to_lower to_title to_upper trim trim_left trim_prefix trim_right trim_space trim_suffix atoi format_bool format_int itoa
		parse_bool parse_float parse_int unquote join pad_left pad_right`,
	"times.": `parse_duration since until duration_hours duration_minutes duration_nanoseconds duration_seconds duration_string month_string
		date now parse unix add add_date sub after before time_year time_month time_day time_weekday time_hour time_minute time_second
		time_nanosecond time_unix time_unix_nano time_format time_location time_string is_zero to_local to_utc in_location`,
}

// selfLimiting lists the functions of ours that check their own size.
const selfLimiting = `append contains copy format merge range sort splice string
	text.re_compile.match text.re_compile.find text.re_compile.replace text.re_compile.split`

func TestEveryFunctionIsClassified(t *testing.T) {
	rt := New(limit.NewWatch(context.Background(), nil), libraries)
	reachable := slices.Collect(coreNames())
	sources := map[string]string{"rand.rand": `import("rand").rand(1)`, "text.re_compile": `import("text").re_compile("a")`}
	for _, module := range stdlib.AllModuleNames() {
		if CheckModule(module) == nil {
			sources[module] = fmt.Sprintf("import(%q)", module)
		}
	}
	for prefix, source := range sources {
		members, err := rt.run(&File{Name: "r.tengo", Text: []byte("return " + source)})
		if err != nil {
			t.Fatal(err)
		}
		for name, member := range members.(*dict).fields {
			if member.CanCall() {
				reachable = append(reachable, prefix+"."+name)
			}
		}
	}
	listed := slices.AppendSeq(strings.Fields(selfLimiting), maps.Keys(limitChecks))
	for prefix, names := range bounded {
		for name := range strings.FieldsSeq(names) {
			listed = append(listed, prefix+name)
		}
	}
	for _, name := range reachable {
		if !slices.Contains(listed, name) && replacements[name].run == nil && rt.boundedReplacement(name) == nil {
			t.Errorf("scripts can call %s; give it a guard, or list it as bounded", name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(reachable, name) {
			t.Errorf("%s is listed, but scripts cannot call it", name)
		}
	}
}

const limitsPrelude = `text := import("text"); rand := import("rand"); s := text.repeat("a", 100000); many := [s]; for i in range(0, 10) { many += many }` + "\n"

func TestOversizedResultsAreRefused(t *testing.T) {
	for want, scripts := range map[string][]string{
		"64 MB": {
			`text.replace(s, "a", s, -1)`, `text.replace(s, "", s, 1000)`, `text.repeat(s, 1 << 62)`, `text.re_replace("a", s, s)`,
			`text.re_compile("a+").replace(s, text.repeat("$0", 1000))`, `text.format_float(1.0, "f", 1 << 40, 64)`, `text.join(many, "")`,
			`text.to_upper(many)`, `text.pad_left("", 1 << 40)`, `import("json").indent(text.repeat("[", 9000) + text.repeat("]", 9000), "", s)`,
			`import("json").encode(many)`, `import("hex").encode(bytes(40000000))`, `string(many)`, `"" + many`, `bytes(1 << 40)`,
			`import("fmt").println(many...)`,
		},
		"2000000 items": {
			`text.split(text.repeat(s, 21), "")`, `text.split_after_n(text.repeat(s, 21), "a", 1 << 40)`, `text.fields(text.repeat("a ", 2000001))`,
			`rand.perm(1 << 40)`, `rand.rand(1).perm(1 << 40)`, `import("json").decode("[" + text.repeat("1,", 2000000) + "1]")`,
			`range(-9223372036854775807, 9223372036854775807, 5)`,
		},
		"million steps":    {`import("math").jn(1 << 40, 1.0)`, `import("math").yn(-(1 << 40), 1.0)`},
		"text in all":      {`string([many, many, many])`},
		"1000 groups":      {`text.re_match(text.repeat("(a?)", 1001), s)`},
		"cannot be neg":    {`bytes(-1)`},
		"cannot be used":   {`e := error(1); e[e]`},
		"65536 values":     {"if 1 {}" + strings.Repeat(" else if 1 {}", 70000)},
		"split it up":      {"x := " + strings.Repeat("!", 2000) + "true"},
		"indexed by an in": {`many[error(1)] = 1`},
	} {
		for _, script := range scripts {
			_, err := evaluate(limitsPrelude + script)
			if err == nil || !strings.Contains(err.Error(), "r.tengo:2:") || !strings.Contains(err.Error(), want) {
				t.Errorf("%.80s: got %.200v; want an error on line 2 with %q", script, err, want)
			}
		}
	}
}

// Our pattern functions replace Tengo's, so they have to give what those do.
func TestPatternFunctionsAgreeWithTengo(t *testing.T) {
	rt := New(limit.NewWatch(context.Background(), nil), libraries)
	for _, pattern := range []string{"", "a", "a*", `\b`, "^a|b$", "(a)(b*)", `(?P<x>\w)é`, "("} {
		for _, subject := range []string{"", "a", "baaab ab", "aé\xffbé"} {
			for name, lasts := range map[string][]object{
				"re_match": {nil}, "re_replace": {text(""), text("-"), text("$1|${x}$2$$ $")},
				"re_find": {nil, integer(-1), integer(0), integer(2)}, "re_split": {nil, integer(-1), integer(0), integer(1), integer(2)},
			} {
				for _, last := range lasts {
					args := slices.DeleteFunc([]object{text(pattern), text(subject), last}, func(o object) bool { return o == nil })
					theirs := stdlib.BuiltinModules["text"][name].(*tengo.UserFunction)
					show := func(f *moduleFunction) string {
						result, err := rt.callModule(f, args)
						if err != nil {
							return "failure: " + err.Error()
						}
						return fmt.Sprint(rt.display(result))
					}
					if got, want := show(rt.fromTengo(theirs, "text."+name).(*moduleFunction)), show(&moduleFunction{theirs, name}); got != want {
						t.Errorf("%s%v = %s, want %s", name, args, got, want)
					}
				}
			}
		}
	}
}

func TestAGroupThatTookNoPartIsEmpty(t *testing.T) {
	got, err := evaluate(`export import("text").re_find("(a)|b", "b")[0][1]`)
	if want := `{"begin": -1, "end": -1, "text": ""}`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// stopping ends the run when a script prints.
type stopping struct {
	sandbox
	stop func()
}

func (s stopping) Print(string, diag.Pos) { s.stop() }

func TestSlowWorkEndsWithTheRun(t *testing.T) {
	for _, script := range []string{`import("times").sleep(1 << 60)`, `for { x := s == s[1:] }`, `sort(many)`} {
		ctx, cancel := context.WithCancel(context.Background())
		err := New(limit.NewWatch(ctx, nil), stopping{stop: cancel}).Run(&File{Name: "r.tengo", Text: []byte(limitsPrelude + `import("fmt").print(); ` + script)})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", script, err)
		}
		cancel()
	}
}

// FuzzScript looks for panics and for errors without a line, in parsing, rewriting and running.
func FuzzScript(f *testing.F) {
	for _, seed := range []string{
		`a := [1, 2,]; for i, v in a { a[i] += v }; export {in: a, b: a[1:]}`,
		`f := func(a, ...b) { return a ? b : -a }; x := f([1, 2]...)`,
		`for i := 0; i < 3; i++ { if x := i % 2; x { continue } else if !i { break } }`,
		`t := import("text"); x := format("%5.2f %[1]v", 1.5) + t.re_replace("(a)", "a", "$1") + 'c'`,
		`m := immutable({a: error("x")}); m.a.value = undefined || null && bytes(2)[0]`,
	} {
		f.Add(seed)
	}
	// An ended run lets a script do only a little work, which keeps endless loops short.
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	f.Fuzz(func(t *testing.T, source string) {
		err := New(limit.NewWatch(ctx, nil), libraries).Run(&File{Name: "r.tengo", Text: []byte(source)})
		placed, _ := errors.AsType[*diag.Error](err)
		if err != nil && (placed == nil || placed.Pos.Line < 1 || strings.Contains(err.Error(), "could not be run")) {
			t.Error(err)
		}
	})
}
