package resource

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Options are the properties that every resource takes and that may be lazy.
type Options struct {
	Retries       Count         `prop:"retries"`
	RetryDelay    time.Duration `prop:"retry_delay" default:"2"`
	IgnoreFailure bool          `prop:"ignore_failure"`
	Sensitive     bool          `prop:"sensitive"`
}

var optionSchema = sync.OnceValue(func() *schema { return structSchema(reflect.TypeFor[Options]()) })

// controls are the properties that every resource takes and that shape the run itself.
var controls = []string{"action", "only_if", "not_if", "notifies", "subscribes", "compile_time"}

// CommonProperties names the properties that every resource takes.
func CommonProperties() []string {
	return slices.Concat(controls, value.Keys(optionSchema().byName))
}

func (d *Declaration) setControl(key string, v any, at diag.Pos) (err error) {
	switch key {
	case "only_if":
		d.OnlyIf, err = appendGuards(d.OnlyIf, key, v, at)
		return err
	case "not_if":
		d.NotIf, err = appendGuards(d.NotIf, key, v, at)
		return err
	}
	if value.IsLate(v) {
		return diag.Errorf(at, "%s cannot be lazy, because it is needed before converge; give a plain value", key)
	}
	switch key {
	case "action":
		err = d.setActions(v, at)
	case "notifies":
		d.Notifies, err = appendNotifications(d.Notifies, key, v, at)
	case "subscribes":
		d.Subscribes, err = appendNotifications(d.Subscribes, key, v, at)
		for i := 0; i < len(d.Subscribes) && err == nil; i++ {
			err = d.Type.CheckAction(d.Subscribes[i].Action, at)
		}
	case "compile_time":
		if d.CompileTime, err = Bool(v); err != nil {
			err = diag.Errorf(at, "compile_time %w", err)
		}
	}
	return err
}

func (d *Declaration) setActions(v any, at diag.Pos) error {
	d.Actions = nil
	for _, item := range value.List(v) {
		action, ok := value.String(item)
		if !ok {
			return diag.Errorf(at, "action %w", Mismatch("a string or a list of strings", item))
		}
		if err := d.Type.CheckAction(action, at); err != nil {
			return err
		}
		d.Actions = append(d.Actions, action)
	}
	if len(d.Actions) == 0 {
		return diag.Errorf(at, `action is an empty list; write "nothing" to wait for a notification`)
	}
	return nil
}

func appendGuards(guards []Guard, key string, v any, at diag.Pos) ([]Guard, error) {
	for _, item := range value.List(v) {
		switch item := item.(type) {
		case value.Word:
			return nil, diag.Errorf(at, "%s: %w", key, item.Ambiguous())
		case string:
			if strings.TrimSpace(item) == "" {
				return nil, diag.Errorf(at, "%s is an empty command, which would always succeed; give a command or a bool", key)
			}
		case bool, value.Func:
		default:
			return nil, diag.Errorf(at, "%s %w", key, Mismatch("a command, a bool or a function that returns a bool", item))
		}
		guards = append(guards, Guard{Test: item, At: at})
	}
	return guards, nil
}

func appendNotifications(list []Notification, key string, v any, at diag.Pos) ([]Notification, error) {
	for _, item := range value.List(v) {
		text, _ := value.String(item)
		action, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
		end := strings.LastIndexByte(rest, ']') + 1
		other := strings.TrimSpace(rest[:end])
		if strings.IndexByte(other, '[') < 1 || strings.Contains(action, "[") {
			return nil, diag.Errorf(at, `%s must read "ACTION type[name]", such as "reload service[nginx]", not %s`, key, value.Show(item))
		}
		timing := Timing(strings.TrimSpace(rest[end:]))
		switch timing {
		case "":
			timing = Delayed
		case "immediate":
			timing = Immediately
		case Delayed, Immediately, Before:
		default:
			return nil, diag.Errorf(at, "%s has no timing %q; choose from delayed, immediately, before", key, timing)
		}
		list = append(list, Notification{Action: action, Other: other, Timing: timing, At: at})
	}
	return list, nil
}
