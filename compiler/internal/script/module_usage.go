package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
)

// moduleParameters has the parameters of the functions of Tengo's modules, which do not know their names.
// A "?" marks one that may be left out.
var moduleParameters = []struct{ prefix, functions, parameters string }{
	{"base64.", "encode raw_encode url_encode raw_url_encode decode raw_decode url_decode raw_url_decode", "text"},
	{"hex.", "encode decode", "text"},
	{"json.", "indent", "text, prefix, indent"},
	{"json.", "html_escape", "text"},
	{"math.", `abs acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor gamma ilogb is_nan j0 j1
		log log10 log1p log2 logb signbit sin sinh sqrt tan tanh trunc y0 y1`, "x"},
	{"math.", "atan2 copysign dim hypot max min mod nextafter pow remainder", "x, y"},
	{"math.", "inf pow10", "n"},
	{"math.", "is_inf ldexp", "x, n"},
	{"math.", "jn yn", "n, x"},
	{"math.", "nan", ""},
	{"rand.", "int float exp_float norm_float rand.int rand.float rand.exp_float rand.norm_float", ""},
	{"rand.", "intn perm seed rand rand.intn rand.perm rand.seed", "n"},
	{"rand.", "read rand.read", "bytes"},
	{"text.", "fields title to_lower to_title to_upper trim_space atoi parse_bool quote unquote", "text"},
	{"text.", "compare equal_fold", "text, other"},
	{"text.", "contains count has_prefix has_suffix index last_index trim_prefix trim_suffix", "text, part"},
	{"text.", "contains_any index_any last_index_any trim trim_left trim_right", "text, characters"},
	{"text.", "split split_after", "text, separator"},
	{"text.", "split_n split_after_n", "text, separator, count"},
	{"text.", "join", "list, separator"},
	{"text.", "repeat", "text, count"},
	{"text.", "replace", "text, old, new, count"},
	{"text.", "substr", "text, start, end?"},
	{"text.", "pad_left pad_right", "text, width, filler?"},
	{"text.", "format_bool itoa", "value"},
	{"text.", "format_int", "n, base"},
	{"text.", "format_float", "x, format, precision, bits"},
	{"text.", "parse_float", "text, bits"},
	{"text.", "parse_int", "text, base, bits"},
	{"text.", "re_compile", "pattern"},
	{"text.", "re_match", "pattern, text"},
	{"text.", "re_find re_split", "pattern, text, count?"},
	{"text.", "re_replace", "pattern, text, new"},
	{"text.re_compile.", "match", "text"},
	{"text.re_compile.", "find split", "text, count?"},
	{"text.re_compile.", "replace", "text, new"},
	{"times.", "now", ""},
	{"times.", "sleep duration_hours duration_minutes duration_nanoseconds duration_seconds duration_string", "nanoseconds"},
	{"times.", `since until time_year time_month time_day time_weekday time_hour time_minute time_second time_nanosecond
		time_unix time_unix_nano time_location time_string is_zero to_local to_utc`, "time"},
	{"times.", "parse_duration", "text"},
	{"times.", "month_string", "month"},
	{"times.", "date", "year, month, day, hour, minute, second, nanosecond, location?"},
	{"times.", "parse", "layout, text"},
	{"times.", "unix", "seconds, nanoseconds"},
	{"times.", "add", "time, nanoseconds"},
	{"times.", "add_date", "time, years, months, days"},
	{"times.", "sub after before", "time, other"},
	{"times.", "time_format", "time, layout"},
	{"times.", "in_location", "time, location"},
}

func parametersOf(function string) (parameters string, found bool) {
	for _, row := range moduleParameters {
		if name, ok := strings.CutPrefix(function, row.prefix); ok && slices.Contains(strings.Fields(row.functions), name) {
			return row.parameters, true
		}
	}
	return "", false
}

// withUsage adds to Tengo's errors about arguments how the function is called.
func withUsage(err error, function string, given int) error {
	parameters, found := parametersOf(function)
	if !found {
		return err
	}
	usage := fmt.Sprintf("call it as %s(%s)", function, parameters)
	if function == "text.replace" {
		usage += ", where the count -1 replaces all"
	}
	if errors.Is(err, tengo.ErrWrongNumArguments) {
		return fmt.Errorf("%w: %s is given %d; %s", err, function, given, usage)
	}
	if errors.As(err, new(tengo.ErrInvalidArgumentType)) {
		return fmt.Errorf("%w; %s", err, usage)
	}
	return err
}
