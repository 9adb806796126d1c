// Package exactjson is JSON in which a string keeps every byte. Names and paths on Linux need not be
// UTF-8, and encoding/json replaces each byte that is not with U+FFFD.
//
// Such a byte is written as a lone surrogate, 0xE9 as \udce9, which is how Python writes file names
// (PEP 383). A reader that uses encoding/json gets U+FFFD for it, and all other text is unchanged.
package exactjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Marshal is json.Marshal without the loss.
func Marshal(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil || !bytes.Contains(text, []byte(`\ufffd`)) {
		return text, err
	}
	rewriteStrings(reflect.ValueOf(&v).Elem(), toStandIns)
	if text, err = json.Marshal(v); err != nil {
		return nil, err
	}
	var out []byte
	for _, r := range string(text) {
		if isStandIn(r) {
			out = fmt.Appendf(out, `\udc%02x`, r-standInBase)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out, nil
}

// escapes matches a byte's surrogate. It also matches pairs and other escapes, so as to step over them.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\udc([89a-f][0-9a-f])|\\.`)
})

// Unmarshal reads what Marshal or json.Marshal wrote.
func Unmarshal(text []byte, v any) error {
	if !bytes.Contains(text, []byte(`\udc`)) && utf8.Valid(text) {
		return json.Unmarshal(text, v)
	}
	plain := escapes().ReplaceAllStringFunc(toStandIns(string(text)), func(escape string) string {
		b, err := strconv.ParseUint(escapes().FindStringSubmatch(escape)[1], 16, 8)
		if err != nil {
			return escape
		}
		return string(standInBase + rune(b))
	})
	if err := json.Unmarshal([]byte(plain), v); err != nil {
		return err
	}
	rewriteStrings(reflect.ValueOf(v).Elem(), fromStandIns)
	return nil
}

// On its way through encoding/json, a byte is the private-use character standInBase plus its value.
const standInBase rune = 0x10FF00

func isStandIn(r rune) bool { return r >= standInBase+utf8.RuneSelf }

// toStandIns also takes apart a character that could be mistaken for a stand-in.
func toStandIns(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || isStandIn(r) {
			r, size = standInBase+rune(text[0]), 1
		}
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

func fromStandIns(text string) string {
	var out []byte
	for _, r := range text {
		if isStandIn(r) {
			out = append(out, byte(r-standInBase))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// rewriteStrings changes each string that JSON can reach from v. It copies whatever v refers to, so
// that nothing which v shares with another value is changed.
func rewriteStrings(v reflect.Value, change func(string) string) {
	rewritten := func(original reflect.Value) reflect.Value {
		copied := reflect.New(original.Type()).Elem()
		copied.Set(original)
		rewriteStrings(copied, change)
		return copied
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			rewriteStrings(field, change)
		}
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		v.SetString(change(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(change(string(v.Bytes()))))
	case kind == reflect.Pointer:
		v.Set(rewritten(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(rewritten(v.Elem()))
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			rewriteStrings(v.Index(i), change)
		}
	case kind == reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(rewritten(key), rewritten(item))
		}
		v.Set(copied)
	}
}
