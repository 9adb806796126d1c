package markup

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"agentd/converger/value"
)

// Document is a root element and the text around it.
type Document struct {
	Root          *Element
	before, after string
	// ascii is set if the declared encoding is not UTF-8.
	ascii bool
}

var (
	references = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`&(#[0-9]+|#x[0-9a-fA-F]+|[\pL_][\pL\d._:-]*);`) })
	attributes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\s*([^\s=]+)\s*=\s*)("[^"]*"|'[^']*')`) })
)

// A Replacer builds its tables when it is first used, so these cost start-up next to nothing.
var (
	lineEndings     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	attributeSpaces = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")
)

type parser struct {
	Document
	open       []*Element
	err        error
	hasDoctype bool
	// These become before and after. A slice in Document would stop programs from comparing documents.
	prolog, epilog []byte
}

// Parse reads XML 1.0 or 1.1. It never fetches or expands a DOCTYPE's entities.
func Parse(text string) (*Document, error) {
	p := &parser{}
	// The library refuses version 1.1 and its references, so it is shown a text of the same length without them.
	shown := references().ReplaceAllStringFunc(text, func(found string) string { return "_" + found[1:] })
	if declaration, _, _ := strings.Cut(shown, "?>"); strings.HasPrefix(shown, "<?xml") {
		shown = strings.Replace(declaration, "1.1", "1.0", 1) + shown[len(declaration):]
	}
	decoder := xml.NewDecoder(strings.NewReader(shown))
	decoder.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
		if p.ascii = true; utf8.RuneCountInString(text) != len(text) {
			return nil, errors.New("only UTF-8, or plain ASCII, can be edited; convert it from " + name)
		}
		return input, nil
	}
	for p.err == nil {
		start := int(decoder.InputOffset())
		token, err := decoder.RawToken()
		switch bad, isSyntax := errors.AsType[*xml.SyntaxError](err); {
		case isSyntax:
			p.err = errors.New(bad.Msg)
		case err == nil:
			p.add(token, text[start:decoder.InputOffset()])
		case !errors.Is(err, io.EOF):
			p.err = err
		case len(p.open) > 0:
			p.err = fmt.Errorf("<%s> is never closed", p.open[len(p.open)-1].name)
		case p.Root == nil:
			return nil, errors.New(`it has no root element; start from source or content, such as "<project/>"`)
		default:
			p.before, p.after = string(p.prolog), string(p.epilog)
			return &p.Document, nil
		}
	}
	line, _ := decoder.InputPos()
	return nil, fmt.Errorf("line %d: %w", line, p.err)
}

func (p *parser) add(token xml.Token, typed string) {
	next := piece{typed: typed}
	switch token := token.(type) {
	case xml.StartElement:
		next = piece{element: p.startTag(fullName(token.Name), typed)}
	case xml.EndElement:
		last := len(p.open) - 1
		if last < 0 || p.open[last].name != fullName(token.Name) {
			p.err = fmt.Errorf("%s does not close the element that is open", typed)
			return
		}
		p.open[last].endTag, p.open = typed, p.open[:last]
		return
	case xml.CharData:
		next.isText, next.text = true, lineEndings.Replace(typed)
		if inner, isData := strings.CutPrefix(next.text, "<![CDATA["); isData {
			next.text = strings.TrimSuffix(inner, "]]>")
		} else {
			next.text = p.unescape(next.text)
		}
	}
	switch {
	case len(p.open) > value.MaxDepth:
		p.err = fmt.Errorf("it nests more than %d deep", value.MaxDepth)
	case len(p.open) > 0:
		parent := p.open[len(p.open)-1]
		parent.content = append(parent.content, next)
	case next.element != nil && p.Root == nil:
		p.Root = next.element
	case next.element != nil || next.isText && !next.isSpace():
		p.err = errors.New("this stands outside the root element")
	case p.Root == nil:
		p.prolog, p.hasDoctype = append(p.prolog, typed...), p.hasDoctype || strings.Contains(typed, "<!DOCTYPE")
	default:
		p.epilog = append(p.epilog, typed...)
	}
	if next.element != nil {
		p.open = append(p.open, next.element)
	}
}

func fullName(name xml.Name) string { return strings.TrimPrefix(name.Space+":"+name.Local, ":") }

func (p *parser) startTag(name, typed string) *Element {
	e := &Element{name: name, tagEnd: typed[1+len(name):]}
	for _, found := range attributes().FindAllStringSubmatch(e.tagEnd, -1) {
		text := attributeSpaces.Replace(found[3][1 : len(found[3])-1])
		e.attributes = append(e.attributes, attribute{name: found[2], value: p.unescape(text), head: found[1], typed: found[3]})
		e.tagEnd = e.tagEnd[len(found[0]):]
	}
	if len(e.Attributes()) < len(e.attributes) {
		p.err = fmt.Errorf("<%s> repeats an attribute; keep one", name)
	}
	return e
}

func (p *parser) unescape(text string) string {
	return references().ReplaceAllStringFunc(text, func(found string) string {
		name := found[1 : len(found)-1]
		if known := map[string]string{"amp": "&", "lt": "<", "gt": ">", "quot": `"`, "apos": "'"}[name]; known != "" {
			return known
		}
		digits, base := strings.TrimPrefix(name, "#"), 10
		if hex, isHex := strings.CutPrefix(name, "#x"); isHex {
			digits, base = hex, 16
		}
		if code, err := strconv.ParseInt(digits, base, 32); err == nil {
			return string(rune(code))
		}
		if !p.hasDoctype {
			p.err = fmt.Errorf("XML has no entity %s; write & as &amp;", found)
		}
		return found
	})
}
