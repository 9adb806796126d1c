package filters

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
	"agentd/converger/value"
)

var (
	looseParts      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9]+|[a-z]+|[^0-9a-z.]+`) })
	strictVersion   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$`) })
	semanticVersion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$`)
	})
)

// afterPrereleases sorts after every identifier, as a release does.
const afterPrereleases = "~"

func compareVersion(text string, a *py.Args) (any, error) {
	operators := map[string]string{
		"==": "==", "=": "==", "eq": "==", "!=": "!=", "<>": "!=", "ne": "!=",
		"<": "<", "lt": "<", "<=": "<=", "le": "<=", ">": ">", "gt": ">", ">=": ">=", "ge": ">=",
	}
	name := a.Text("operator", "eq")
	if operators[name] == "" {
		return nil, fmt.Errorf("there is no operator %q%s", name, diag.Suggest(name, value.Keys(operators)))
	}
	scheme := a.Text("version_type", "loose")
	if a.Bool("strict", false) {
		scheme = "strict"
	}
	left, leftErr := versionParts(text, scheme)
	right, rightErr := versionParts(a.Str("version", ""), scheme)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	for i := range min(len(left), len(right)) {
		if scheme == "loose" && isNumeral(left[i]) != isNumeral(right[i]) {
			return nil, fmt.Errorf("cannot put the parts %q and %q in order; cut the versions down to their numbers", left[i], right[i])
		}
		if sign := orderParts(left[i], right[i]); sign != 0 {
			return py.Holds(operators[name], sign), nil
		}
	}
	return py.Holds(operators[name], len(left)-len(right)), nil
}

func versionParts(text, scheme string) ([]string, error) {
	switch scheme {
	case "loose":
		if text == "" {
			return nil, errors.New("a version cannot be empty")
		}
		return looseParts().FindAllString(text, py.MaxItems), nil
	case "strict":
		if m := strictVersion().FindStringSubmatch(text); m != nil {
			return []string{m[1], m[2], cmp.Or(m[3], "0"), cmp.Or(m[4], afterPrereleases), m[5]}, nil
		}
	case "semver", "semantic":
		if m := semanticVersion().FindStringSubmatch(text); m != nil {
			return append(m[1:4], strings.SplitN(cmp.Or(m[4], afterPrereleases), ".", py.MaxItems)...), nil
		}
	default:
		return nil, fmt.Errorf("version_type cannot be %q; choose from loose, strict, semver", scheme)
	}
	return nil, fmt.Errorf("%q is not a %s version", text, scheme)
}

func isNumeral(part string) bool { return strings.Trim(part, "0123456789") == "" }

// orderParts puts numbers, of any length, before words.
func orderParts(a, b string) int {
	switch aIsNumber, bIsNumber := isNumeral(a), isNumeral(b); {
	case aIsNumber && bIsNumber:
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	return strings.Compare(a, b)
}
