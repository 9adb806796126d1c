package script

// Strings reads a call that takes count arguments, all of them strings.
func (c *Call) Strings(count int, usage string) (texts []string, err error) {
	if err := c.Expect(count, count, usage); err != nil {
		return nil, err
	}
	texts = make([]string, count)
	for i := 0; i < count && err == nil; i++ {
		texts[i], err = c.String(i)
	}
	return texts, err
}

// ListOf turns strings into the list that a Builtin returns.
func ListOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
