package funcs

import (
	"errors"
	"fmt"

	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/compiler/secrets"
	"agentd/converger/diag"
	"agentd/converger/value"
)

func (f *Functions) dataFunctions() map[string]script.Builtin {
	return map[string]script.Builtin{
		"data_bag":      f.dataBag,
		"data_bag_item": f.dataBagItem,
		"search":        f.search,
		"secret":        f.secret,
		"sensitive":     f.sensitive,
	}
}

func (f *Functions) dataBag(call *script.Call) (any, error) {
	args, err := call.Strings(1, "bag")
	if err != nil {
		return nil, err
	}
	return f.Repo.RecordedBag(args[0], call.At, f.record)
}

func (f *Functions) record(call string, like world.Input, read func() (any, error)) (any, error) {
	return world.FromRepo(f.World, call, like, read)
}

func (f *Functions) dataBagItem(call *script.Call) (any, error) {
	args, err := call.Strings(2, "bag, id")
	if err != nil {
		return nil, err
	}
	return f.Repo.RecordedItem(args[0], args[1], f.record)
}

func (f *Functions) search(call *script.Call) (any, error) {
	if err := call.Expect(1, 3, `"node", "role:web", ["ipaddress"]`); err != nil {
		return nil, err
	}
	args, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		args = append(args, "*:*")
	}
	words := args[:2:2]
	if len(args) == 3 {
		words = append(words, value.List(args[2])...)
	}
	texts := make([]string, len(words))
	for i, word := range words {
		var ok bool
		if texts[i], ok = value.String(word); !ok {
			return nil, fmt.Errorf(`search takes an index, a query and a list of attributes, all as strings, not %s; write search("node", "role:web", ["ipaddress"])`, value.Kind(word))
		}
	}
	if f.found == nil {
		f.found = repo.Found{}
	}
	request := repo.Request{
		Index: texts[0], Query: texts[1], Attributes: texts[2:], Call: world.CallText(call.Name, args...), At: call.At, Earlier: f.found,
	}
	return f.Repo.Results(request, f.record)
}

func (f *Functions) secret(call *script.Call) (any, error) {
	args, err := call.Strings(1, `"db/password"`)
	if err != nil {
		return nil, err
	}
	return f.readSecret(args[0])
}

// SecretInTemplate is secret as a jinja.Function.
func (f *Functions) SecretInTemplate(args []any, kwargs map[string]any, _ func() map[string]any) (any, error) {
	if len(args) == 1 && len(kwargs) == 0 {
		if name, ok := value.String(args[0]); ok {
			return f.readSecret(name)
		}
	}
	return nil, errors.New(`secret takes one name, as in secret("db/password")`)
}

// readSecret decrypts a secret once a run, so that every resource gets the same value.
func (f *Functions) readSecret(name string) (any, error) {
	v, err := f.World.Data(world.CallText("secret", name), diag.Pos{File: secrets.File(name)}, func() (any, error) {
		if earlier, known := f.decrypted[name]; known {
			return earlier, nil
		}
		plain, err := f.Decrypt(name)
		if err != nil {
			return nil, err
		} else if f.decrypted == nil {
			f.decrypted = map[string]any{}
		}
		f.decrypted[name] = secrets.Text(plain)
		return f.decrypted[name], nil
	})
	f.Secrets.Add(v)
	return v, err
}

func (f *Functions) sensitive(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, "value"); err != nil {
		return nil, err
	}
	v, err := call.Value(0)
	if value.IsLate(v) {
		return nil, errors.New("sensitive takes a value, not a function; call it inside the function instead")
	}
	f.Secrets.Add(v)
	return v, err
}
