package py

import (
	"errors"
	"strings"
)

// StringTypeName is what type_debug gives for a string. Ansible has several types of string, by where
// the value came from, so all that is known of the name is that it is not that of another type.
type StringTypeName struct{}

// Kind implements Opaque.
func (StringTypeName) Kind() string {
	return "the type name of a string (test the value with `is string`)"
}

// checkTypeName fails if the comparison of a and b depends on which type of string Ansible would have.
func checkTypeName(a, b any) error {
	if _, isName := a.(StringTypeName); !isName {
		return nil
	}
	if text, _ := Text(b); a == b || text == "str" || text == "NativeJinjaText" || strings.HasPrefix(text, "Ansible") {
		return errors.New("a string's type is str, AnsibleUnicode or AnsibleUnsafeText, by where it came from; test the value with `is string`")
	}
	return nil
}
