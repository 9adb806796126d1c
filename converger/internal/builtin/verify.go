package builtin

import (
	"errors"
	"fmt"
	"strings"

	"agentd/converger/command"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// verifiers judge a file's new content before it takes effect.
type verifiers []verifier

// verifier has either a line or a function.
type verifier struct {
	line     string
	function value.Func
}

func (*verifiers) Kind() string    { return "command, function or list" }
func (*verifiers) TakesFunctions() {}

func (vs *verifiers) Set(v any) error {
	for _, item := range value.List(v) {
		function, isFunction := item.(value.Func)
		line, isLine := value.String(item)
		switch {
		case !isFunction && !isLine:
			return resource.Mismatch("a command, or a function that takes a path", item)
		case isLine && strings.TrimSpace(line) == "":
			return errors.New("is an empty command, which would accept anything; give a command, or null")
		case strings.Contains(line, "%{file}"):
			return errors.New("has no %{file}; write %{path}")
		}
		*vs = append(*vs, verifier{line, function})
	}
	return nil
}

// check is nil when there is nothing to check.
func (vs verifiers) check(ctx *resource.Context) func(path string) error {
	if len(vs) == 0 {
		return nil
	}
	return func(path string) error {
		for _, v := range vs {
			if err := ctx.Host.Check(func() error { return v.check(ctx, path) }); err != nil {
				return err
			}
		}
		return nil
	}
}

func (v verifier) check(ctx *resource.Context, path string) error {
	const refused = "verify refused the new content, so the file is as it was"
	if v.function != nil {
		answer, err := v.function.Call(path)
		if err != nil {
			return err
		}
		accepted, err := resource.Bool(answer)
		if err != nil {
			return fmt.Errorf("what the verify function returns %w", err)
		} else if !accepted {
			return errors.New(refused + ": its function returned false")
		}
		return nil
	}
	result, err := ctx.Host.Run(ctx, command.Command{Line: expandPath(v.line), Env: map[string]string{pathVariable: path}, Purpose: command.Check})
	if err == nil && result.Status != 0 {
		return &command.Error{Reason: fmt.Sprintf("%s: `%s` exited with status %d", refused, v.line, result.Status), Output: result.Output()}
	}
	return err
}

const pathVariable = "VERIFY_PATH"

// expandPath turns each %{path} into one shell word, whatever quotes stand around it. The path
// itself travels in a variable, so the shell never parses it.
func expandPath(line string) string {
	const placeholder, variable = "%{path}", "${" + pathVariable + "}"
	spelling := map[byte]string{0: `"` + variable + `"`, '"': variable, '\'': `'"` + variable + `"'`}
	var expanded strings.Builder
	var quote byte
	for line != "" {
		length := 1
		switch c := line[0]; {
		case strings.HasPrefix(line, placeholder):
			expanded.WriteString(spelling[quote])
			line = line[len(placeholder):]
			continue
		case c == '\\' && quote != '\'':
			length = min(2, len(line))
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
		expanded.WriteString(line[:length])
		line = line[length:]
	}
	return expanded.String()
}
