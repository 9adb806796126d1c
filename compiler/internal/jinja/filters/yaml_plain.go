package filters

// PlainYAML reads an unquoted scalar as YAML 1.1 does. special marks a date, a time, << or =, which it leaves as text.
func PlainYAML(text string) (v any, special bool, err error) {
	v, err = plainYAML(text)
	return v, implicitType(text) == "other", err
}
