package converger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Setting is one property of a Request.
type Setting struct {
	// Value is a digest if the property is a file's content.
	Property, Value string
	// Opaque means that Value is code, of which only the host can tell the effect. It is not for showing.
	Opaque bool
	// FromEmpty means that Value is what an edit makes of an empty file.
	FromEmpty bool
	// Latent means that another value would not make the resource act, and only counts once something else does.
	Latent bool

	content *host.Content
}

// IsContent reports whether the setting is a file's content.
func (s Setting) IsContent() bool { return s.content != nil }

// Text returns the content or else the value, if it is text of a size that can be compared.
func (s Setting) Text() (text string, ok bool) {
	if s.content == nil {
		return s.Value, true
	}
	return builtin.DiffableText(*s.content)
}

// Diff is a unified diff, as a run would record it.
func Diff(before, after string) (string, error) { return builtin.Diff(before, after) }

// add numbers a property that several actions ask for in different ways.
func add(list []Setting, s Setting) []Setting {
	property := s.Property
	for n := 2; ; n++ {
		i := slices.IndexFunc(list, func(other Setting) bool { return other.Property == s.Property })
		if i < 0 {
			return append(list, s)
		} else if list[i].Value == s.Value {
			return list
		}
		s.Property = property + " " + strconv.Itoa(n)
	}
}

func lines(texts []string) string { return strings.Join(texts, "\n") }

func (s *Survey) noteControls(r *Request) error {
	r.Controls = []Setting{{Property: "action", Value: strings.Join(r.Actions, ", ")}}
	if r.CompileTime {
		r.Controls = append(r.Controls, Setting{Property: "compile_time", Value: "true"})
	}
	r.noteLinks("notifies", r.Notifies)
	r.noteLinks("subscribes", r.Subscribes)
	if err := s.askGuards(r, "only_if", r.OnlyIf, true); err != nil {
		return err
	}
	return s.askGuards(r, "not_if", r.NotIf, false)
}

func (r *Request) noteLinks(property string, links []resource.Notification) {
	var texts []string
	for _, n := range links {
		texts = append(texts, strings.TrimSuffix(n.Action+" "+n.Other+" "+string(n.Timing), " "+string(resource.Delayed)))
	}
	if texts != nil {
		r.Controls = append(r.Controls, Setting{Property: property, Value: strings.Join(texts, ", ")})
	}
}

// askGuards settles those guards that the repo decides, and notes the others as controls.
func (s *Survey) askGuards(r *Request, kind string, guards []resource.Guard, passes bool) error {
	for i := 0; i < len(guards) && !r.Skipped; i++ {
		if line, isCommand := guards[i].Test.(string); isCommand {
			r.Guarded, r.Controls = true, add(r.Controls, Setting{Property: kind, Value: line})
			continue
		}
		before := len(s.hostCalls())
		answer, err := s.shadow.engine.ask(newExecution(r.item, ""), guards[i])
		calls := s.hostCalls()[before:]
		switch {
		case err != nil:
			return diag.At(guards[i].At, fmt.Errorf("%s: %w", kind, err))
		case len(calls) > 0:
			r.Guarded = true
			r.Controls = add(r.Controls, Setting{Property: kind, Value: "a function of " + strings.Join(calls, ", ")})
			r.Controls = add(r.Controls, Setting{Property: kind + " result", Value: strconv.FormatBool(answer), Opaque: true})
		case answer != passes:
			r.Skipped, r.Controls = true, []Setting{{Property: kind, Value: strconv.FormatBool(answer)}}
		}
	}
	return nil
}

// noteSettings is for a built-in type.
func (s *Survey) noteSettings(r *Request, resolved resource.Resolved, action string) error {
	e := s.shadow.engine
	if resolved.Path != r.Name && resolved.Path != "" {
		r.Settings = add(r.Settings, Setting{Property: "path", Value: resolved.Path})
	}
	wanter, ok := resolved.Planner.(resource.Wanter)
	if !ok {
		return s.noteProperties(r, resolved, action)
	}
	clear(s.contents)
	defer r.noteUnwanted(resolved.Values)
	// A new host gets all that create would give it.
	ifMissing := action == "create_if_missing"
	if ifMissing {
		action = "create"
	}
	wants, err := wanter.Wants(e.context, action)
	// Earlier actions may have asked for the same. The wants of one action differ, and a folder has thousands.
	earlier := len(r.Settings)
	for _, want := range wants {
		setting := Setting{Property: strings.TrimPrefix(want.Property, "="), Value: want.Value, Latent: ifMissing && !strings.HasPrefix(want.Property, "type")}
		if content, known := s.contents[want.Value]; known {
			setting.content = &content
		} else if want.Property == resource.Document {
			setting.Property, setting.content = "content", new(s.latest)
		}
		switch {
		case want == resource.Unstated:
			r.noteRewrite(resolved, action)
		case earlier > 0 || len(wants) < 100:
			r.Settings = add(r.Settings, setting)
		default:
			r.Settings = append(r.Settings, setting)
		}
	}
	return err
}

// noteProperties is for a type whose properties stand for what it asks for.
func (s *Survey) noteProperties(r *Request, resolved resource.Resolved, action string) error {
	for _, given := range resolved.Values {
		if !given.Property.IsFunction && !r.isImplied(given) {
			r.Settings = add(r.Settings, Setting{Property: given.Property.Name, Value: settingText(given.Value)})
		}
	}
	if !r.Type.Replayed {
		return nil
	}
	steps, err := resolved.Planner.Plan(s.shadow.engine.context, action)
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i].Apply()
	}
	return err
}

// noteRewrite is for a resource whose functions edit the file that is there. What they make of an empty file
// shows most edits, and their code shows the rest. A failure may be for lack of the real text, so it is no error.
func (r *Request) noteRewrite(resolved resource.Resolved, action string) {
	if rewriter, ok := resolved.Planner.(resource.Rewriter); ok {
		if text, err := rewriter.Rewrite(action, ""); err == nil {
			content := host.Text(text)
			r.Settings = add(r.Settings, Setting{Property: "content", Value: content.Digest, FromEmpty: true, content: &content})
		}
	}
	var functions []any
	for _, given := range resolved.Values {
		if given.Property.Name != "verify" {
			functions = append(functions, value.List(given.Value)...)
		}
	}
	if r.Blocks != nil {
		for _, block := range r.Blocks() {
			functions = append(functions, block)
		}
	}
	var code []string
	for _, f := range functions {
		if f, ok := f.(value.Sourced); ok {
			code = append(code, f.Source())
		}
	}
	r.Settings = add(r.Settings, Setting{Property: "code", Value: lines(code), Opaque: true})
}
