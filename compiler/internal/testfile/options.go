package testfile

import (
	"errors"
	"fmt"
	"path"
	"regexp"

	"agentd/converger/command"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Options say what a test converges, and on what.
type Options struct {
	RunList     []string          `prop:"run_list"`
	Recipe      value.Func        `prop:"recipe"`
	Node        string            `prop:"node"`
	Environment string            `prop:"environment"`
	Attributes  anyMap            `prop:"attributes"`
	Platform    string            `prop:"platform"`
	Facts       anyMap            `prop:"facts"`
	Files       map[string]string `prop:"files"`
	Secrets     map[string]string `prop:"secrets"`
	Commands    map[string]Answer `prop:"commands"`
	Fails       pattern           `prop:"fails"`
}

// CheckOption says what is wrong with one option of the named function. A nil value checks only the name.
func CheckOption(function, name string, v any) error {
	_, err := decodeOptions(function, map[string]any{name: v})
	return err
}

func decodeOptions(function string, given map[string]any) (Options, error) {
	o, err := resource.DecodeOptions[Options](function, given)
	if err != nil {
		return o, err
	}
	if items, _ := given["run_list"].([]any); given["run_list"] != nil && len(items) == 0 {
		return o, fmt.Errorf(`%s: the option run_list must be a list of what to run, such as ["web"]; or leave it out`, function)
	}
	for _, name := range value.Keys(o.Files) {
		if !path.IsAbs(name) {
			return o, fmt.Errorf("%s: the option files has the path %q; start it with a slash", function, name)
		}
	}
	if value.IsLate(map[string]any(o.Facts)) {
		return o, fmt.Errorf("%s: the option facts holds a function; give plain values", function)
	}
	return o, nil
}

// anyMap keeps the nulls in a map, since null is a value that an attribute or fact may have.
type anyMap map[string]any

func (*anyMap) Kind() string { return "map" }

func (m *anyMap) Set(v any) error {
	fields, ok := v.(map[string]any)
	if !ok {
		return resource.Mismatch("a map", v)
	}
	*m = fields
	return nil
}

// pattern is a regular expression, or nil if none was given.
type pattern struct{ *regexp.Regexp }

func (*pattern) Kind() string { return "regular expression" }

func (p *pattern) Set(v any) (err error) {
	text, ok := value.String(v)
	if !ok {
		return resource.Mismatch("a pattern that the error matches", v)
	} else if text == "" {
		return errors.New("is empty, so any error would match it; give some words of the one that you expect")
	}
	if p.Regexp, err = regexp.Compile(text); err != nil {
		return fmt.Errorf("must be a regular expression: %w; put a backslash before a bracket that is meant as it is", err)
	}
	return nil
}

// Answer is how a command ends.
type Answer command.Result

// Kind implements resource.Setter.
func (*Answer) Kind() string { return "string or map" }

// Set implements resource.Setter.
func (a *Answer) Set(v any) error {
	const highestStatus = 255
	if text, ok := value.String(v); ok {
		*a = Answer{Stdout: text}
		return nil
	}
	fields, ok := v.(map[string]any)
	if !ok {
		return resource.Mismatch("the command's stdout, or {stdout, stderr, status}", v)
	}
	given, err := resource.DecodeOptions[struct {
		Stdout string `prop:"stdout"`
		Stderr string `prop:"stderr"`
		Status int    `prop:"status"`
	}]("an answer", fields)
	if err != nil {
		return fmt.Errorf("is not valid: %w", err)
	} else if given.Status < 0 || given.Status > highestStatus {
		return fmt.Errorf("has the status %d; give one from 0 to %d", given.Status, highestStatus)
	}
	*a = Answer(given)
	return nil
}
