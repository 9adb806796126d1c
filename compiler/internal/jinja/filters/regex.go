package filters

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dlclark/regexp2"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/value"
)

func addRegex(t py.Table) {
	t.Add("regex_replace pattern replacement? ignorecase? multiline? count? mandatory_count?", printed(regexReplace))
	t.Add("regex_findall regex multiline? ignorecase?", printed(regexFindAll))
	t.Add("regex_search regex * ignorecase? multiline?", printed(regexSearch))
	t.Add("regex_escape re_type?", printed(regexEscape))
}

// piece is a part of a replacement: text, then a group unless that is negative.
type piece struct {
	text  string
	group int
}

func (p *pattern) parseReplacement(replacement string) ([]piece, error) {
	if strings.ContainsAny(replacement, "\x01\x02\x03\x04\x05\x06") {
		return nil, errors.New(`in a template '\1' is a control character; write '\\1' for a group`)
	}
	if err := py.CheckItems(strings.Count(replacement, `\`) / 2); err != nil {
		return nil, err
	}
	var pieces []piece
	for {
		plain, rest, found := strings.Cut(replacement, `\`)
		if !found {
			return append(pieces, piece{plain, -1}), nil
		}
		next := piece{plain, -1}
		var err error
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		switch escape := py.Head(rest, 1); {
		case strings.HasPrefix(rest, "g<") && strings.Contains(rest, ">"):
			var name string
			name, replacement, _ = strings.Cut(rest[len("g<"):], ">")
			next.group, err = p.group(name)
		case escape == "0" || digits > 2:
			err = fmt.Errorf(`\%s is not a group; write \g<0> for the match, or \g<1> before a digit`, rest[:digits])
		case digits > 0:
			replacement = rest[digits:]
			next.group, err = p.group(rest[:digits])
		case escape != "" && strings.Contains(`abfnrtv\`, escape):
			next.text, replacement = plain+string("\a\b\f\n\r\t\v\\"[strings.Index(`abfnrtv\`, escape)]), rest[1:]
		case escape == "" || 'a' <= escape[0]|0x20 && escape[0]|0x20 <= 'z':
			err = fmt.Errorf(`the replacement has the unknown escape \%s`, escape)
		default:
			next.text, replacement = plain+`\`, rest
		}
		if pieces = append(pieces, next); err != nil {
			return nil, err
		}
	}
}

func regexReplace(text string, a *py.Args) (any, error) {
	p, err := compile("pattern", a)
	if err != nil {
		return nil, err
	}
	pieces, err := p.parseReplacement(a.Text("replacement", ""))
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	// The library counts in characters.
	rest, consumed, count, limit := text, 0, 0, a.Int("count", 0)
	matchErr := p.matches(a.Meter, text, func(match *regexp2.Match) bool {
		before := py.Head(rest, match.Index-consumed)
		out.WriteString(before)
		rest = rest[len(before):]
		rest, consumed = rest[len(py.Head(rest, match.Length)):], match.Index+match.Length
		err = a.Meter.Visit(len(pieces) - 1)
		for i := 0; i < len(pieces) && err == nil; i++ {
			if out.WriteString(pieces[i].text); pieces[i].group >= 0 {
				out.WriteString(match.GroupByNumber(pieces[i].group).String())
			}
			err = py.CheckText(out.Len())
		}
		count++
		return err == nil && count != limit
	})
	if wanted := a.Int("mandatory_count", 0); wanted != 0 && wanted != count {
		err = cmp.Or(err, fmt.Errorf("the pattern matches %d times, not %d", count, wanted))
	}
	return out.String() + rest, cmp.Or(matchErr, err)
}

func regexFindAll(text string, a *py.Args) (any, error) {
	p, err := compile("regex", a)
	if err != nil {
		return nil, err
	}
	var found []any
	size := 0
	var tooMuch error
	err = p.matches(a.Meter, text, func(match *regexp2.Match) bool {
		groups := match.Groups()
		if len(groups) > 1 {
			groups = groups[1:]
		}
		texts := make([]any, len(groups))
		for i := range groups {
			if size += groups[i].Length; size <= value.MaxText {
				texts[i] = groups[i].String()
			}
		}
		if len(texts) == 1 {
			found = append(found, texts[0])
		} else {
			found = append(found, py.NewTuple(texts...))
		}
		tooMuch = cmp.Or(py.CheckItems(len(found)), py.CheckText(size), a.Meter.Spend(len(texts)/2))
		return tooMuch == nil
	})
	return list(found, cmp.Or(err, tooMuch))
}

func regexSearch(text string, a *py.Args) (any, error) {
	p, err := compile("regex", a)
	if err != nil {
		return nil, err
	}
	match, err := p.first(a.Meter, text)
	if match == nil || err != nil {
		return nil, err
	}
	if len(a.Rest()) == 0 {
		return match.String(), nil
	}
	size := 0
	return list(py.Map(a.Rest(), func(argument any) (any, error) {
		reference, _ := py.Text(argument)
		pieces, err := p.parseReplacement(reference)
		if err != nil || len(pieces) != 2 || pieces[0].group < 0 {
			return nil, cmp.Or(err, errors.New(`expected a group such as '\\1' or '\\g<name>'`))
		}
		if group := match.GroupByNumber(pieces[0].group); len(group.Captures) > 0 {
			size += group.Length
			return group.String(), py.CheckText(size)
		}
		return nil, nil
	}))
}

func regexEscape(text string, a *py.Args) (any, error) {
	dialect := a.Text("re_type", "python")
	special, known := map[string]string{"python": "()[]{}?*+-|^$\\.&~# \t\n\r\v\f", "posix_basic": `][.^$*\`}[dialect]
	if !known {
		return nil, fmt.Errorf("re_type cannot be %q; choose from python, posix_basic", dialect)
	}
	var out []byte
	for _, c := range []byte(text) {
		if strings.IndexByte(special, c) >= 0 {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return string(out), nil
}

func matching(atStart bool) py.Run {
	return printed(func(text string, a *py.Args) (any, error) {
		p, err := compile("pattern", a)
		if err != nil {
			return nil, err
		}
		match, err := p.first(a.Meter, text)
		return match != nil && (!atStart || match.Index == 0), err
	})
}
