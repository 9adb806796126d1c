package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// A match needs memory for every group at every place in the pattern.
const (
	longestPattern = 1 << 20
	mostGroups     = 1000
)

// patternMethod is a method of a compiled pattern, and a function of the text module. These
// replace Tengo's, which collect every match before they look at the size, and whose replace is quadratic.
type patternMethod struct {
	least, most int
	run         func(re *regexp.Regexp, args operands) (object, error)
}

var patternMethods = map[string]patternMethod{
	"match": {1, 1, func(re *regexp.Regexp, args operands) (object, error) {
		return boolean(re.MatchString(args.text(0))), nil
	}},
	"find":    {1, 2, findMatches},
	"replace": {2, 2, replaceMatches},
	"split":   {1, 2, splitAtMatches},
}

// function is the method as a function whose first argument is the pattern.
func (m patternMethod) function(args ...object) (object, error) {
	if len(args) <= m.least || len(args) > m.most+1 {
		return nil, tengo.ErrWrongNumArguments
	}
	return withPattern(args, func(re *regexp.Regexp) (object, error) { return m.run(re, args[1:]) })
}

// withPattern compiles the first argument.
func withPattern(args operands, use func(*regexp.Regexp) (object, error)) (object, error) {
	source := args.text(0)
	if len(source) > longestPattern {
		return nil, fmt.Errorf("a pattern may hold at most %d MB; split it", longestPattern>>20)
	}
	re, err := recentPatterns.compile(source)
	if err != nil {
		return nil, err
	}
	if re.NumSubexp() > mostGroups {
		return nil, fmt.Errorf("a pattern may have at most %d groups; write (?:…) for those whose text is not needed", mostGroups)
	}
	return use(re)
}

// compiledPattern is the result of re_compile on its way into the script.
type compiledPattern struct {
	*tengo.ImmutableMap
	// steps stands for the memory that it holds.
	steps int
}

func compilePattern(args ...object) (object, error) {
	const stepsPerPattern = 40
	if len(args) != 1 {
		return nil, tengo.ErrWrongNumArguments
	}
	return withPattern(args, func(re *regexp.Regexp) (object, error) {
		methods := map[string]object{}
		for name, m := range patternMethods {
			methods[name] = &tengo.UserFunction{Value: func(args ...object) (object, error) {
				if len(args) < m.least || len(args) > m.most {
					return nil, tengo.ErrWrongNumArguments
				}
				return m.run(re, args)
			}}
		}
		size, err := patternSize(re)
		if err != nil {
			return nil, err
		}
		return compiledPattern{&tengo.ImmutableMap{Value: methods}, stepsPerPattern + 2*size}, nil
	})
}

// wantedCount reads the optional argument that says how many results to give, and lowers it to
// one more than most, which is enough to tell that there are too many.
func wantedCount(args operands, fallback, most int) (int, error) {
	if len(args) > 1 {
		var ok bool
		if fallback, ok = tengo.ToInt(args[1]); !ok {
			return 0, wrongType("count", "int", args[1])
		}
	}
	return atMost(most+1, fallback), nil
}

func findMatches(re *regexp.Regexp, args operands) (object, error) {
	subject, groups := args.text(0), re.NumSubexp()+1
	wanted, err := wantedCount(args, 1, limit.MaxItems/groups)
	if err != nil {
		return nil, err
	}
	spans := re.FindAllStringSubmatchIndex(subject, wanted)
	if spans == nil {
		return tengo.UndefinedValue, nil
	}
	if len(spans)*groups > limit.MaxItems {
		return nil, fmt.Errorf("the matches and their groups are more than %d items; give a count", limit.MaxItems)
	}
	return &foundMatches{subject: subject, spans: spans}, nil
}

// foundMatches is the result of re_find on its way into the script.
type foundMatches struct {
	tengo.ObjectImpl
	subject string
	spans   [][]int
}

// matchList charges for the matches and then builds them. A group that took no part in a match
// has no text, and begins and ends at -1.
func (rt *Runtime) matchList(found *foundMatches) (object, error) {
	const stepsPerGroup = 14
	if err := rt.charge(len(found.spans) * len(found.spans[0]) / 2 * stepsPerGroup); err != nil {
		return nil, err
	}
	matches := make([]object, len(found.spans))
	for i, spans := range found.spans {
		var groups []object
		for span := range slices.Chunk(spans, 2) {
			groups = append(groups, &dict{frozen: true, fields: map[string]object{
				"text": text(found.subject[max(span[0], 0):max(span[1], 0)]), "begin": integer(int64(span[0])), "end": integer(int64(span[1])),
			}})
		}
		matches[i] = &list{items: groups}
	}
	return &list{items: matches}, nil
}

func splitAtMatches(re *regexp.Regexp, args operands) (object, error) {
	// An empty match at the start counts against the number without giving a part.
	wanted, err := wantedCount(args, -1, limit.MaxItems+1)
	if err != nil {
		return nil, err
	}
	parts := re.Split(args.text(0), wanted)
	if len(parts) > limit.MaxItems {
		return nil, limit.ErrItems
	}
	items := make([]object, len(parts))
	for i, part := range parts {
		items[i] = text(part)
	}
	return &tengo.Array{Value: items}, nil
}

func replaceMatches(re *regexp.Regexp, args operands) (object, error) {
	subject, replacement := args.text(0), args.text(1)
	if err := checkReplaced(re, subject, replacement); err != nil {
		return nil, err
	}
	return text(re.ReplaceAllString(subject, replacement)), nil
}

// checkReplaced refuses a replacement whose result would be too long.
func checkReplaced(re *regexp.Regexp, subject, replacement string) error {
	// There is at most one match at each place, and each $ stands for no more than its match.
	worst := func(size int) int { return (size+1)*len(replacement) + max(strings.Count(replacement, "$"), 1)*size }
	if worst(len(subject)) <= value.MaxText {
		return nil
	}
	literal, uses := replacementParts(re, replacement)
	most := limit.MaxItems / len(uses)
	matches := re.FindAllStringSubmatchIndex(subject, most+1)
	size, end := 0, 0
	for _, match := range matches {
		size, end = size+match[0]-end+literal, match[1]
		for group, n := range uses {
			size += n * (match[2*group+1] - match[2*group])
		}
	}
	switch rest := len(subject) - end; {
	case len(matches) <= most:
		return limit.Text(size + rest)
	case size <= value.MaxText && size+worst(rest) > value.MaxText:
		// Finding all the other matches would take many seconds.
		return fmt.Errorf("the matches and their groups are more than %d items, and the result could pass %d MB, the most that a string may hold; replace in parts",
			limit.MaxItems, value.MaxText>>20)
	}
	return limit.Text(size)
}

// replacementParts returns the length of a replacement's own text, and how often it uses each group.
func replacementParts(re *regexp.Regexp, replacement string) (literal int, uses []int) {
	uses = make([]int, re.NumSubexp()+1)
	match := slices.Repeat([]int{-1}, 2*len(uses))
	expanded := re.ExpandString(nil, replacement, "", match)
	literal = len(expanded)
	for group := 0; group < len(uses) && literal < len(replacement); group++ {
		match[2*group], match[2*group+1] = 0, 1
		expanded = re.ExpandString(expanded[:0], replacement, "x", match)
		uses[group] = len(expanded) - literal
		match[2*group], match[2*group+1] = -1, -1
	}
	return literal, uses
}
