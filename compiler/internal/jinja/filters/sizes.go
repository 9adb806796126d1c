package filters

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
)

// sizeUnits are the first letters of the units, each 1024 times the one before.
const sizeUnits = "BKMGTPEZY"

var sizeAndUnit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\d*\.?\d*)\s*([A-Za-z]*)`) })

func addSizes(t py.Table) {
	t.Add("human_to_bytes default_unit?? isbits?", printed(humanToBytes))
	t.Add("human_readable isbits? unit??", humanReadable)
}

func humanToBytes(text string, a *py.Args) (any, error) {
	parts := sizeAndUnit().FindStringSubmatch(text)
	number, err := strconv.ParseFloat(parts[1], 64)
	unit, symbol, word := cmp.Or(parts[2], a.Text("default_unit", ""), "B"), byte('B'), "byte"
	if a.Bool("isbits", false) {
		symbol, word = 'b', "bit"
	}
	step := strings.Index(sizeUnits, strings.ToUpper(unit[:1]))
	if err != nil || step < 0 || len(unit) > 1 && unit[1] != symbol && !strings.Contains(strings.ToLower(unit), word) {
		return nil, fmt.Errorf("%.100q is not a size; write it as 10, 1.5K or 2 G%c", text, symbol)
	}
	return py.Truncate(math.RoundToEven(math.Ldexp(number, 10*step)))
}

func humanReadable(subject any, a *py.Args) (any, error) {
	size, ok := py.Float(subject)
	if !ok || !isFinite(size) {
		return nil, py.Mismatch("a number", subject)
	}
	unit, step := strings.ToUpper(a.Text("unit", "")), len(sizeUnits)-1
	for step > 0 && unit != sizeUnits[step:step+1] && (a.Value("unit") != nil || size < math.Ldexp(1, 10*step)) {
		step--
	}
	suffix := "Bytes"
	if a.Bool("isbits", false) {
		suffix = "bits"
	}
	if step > 0 {
		suffix = sizeUnits[step:step+1] + suffix[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*step), suffix), nil
}
