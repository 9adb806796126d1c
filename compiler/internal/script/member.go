package script

import (
	"fmt"
	"reflect"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Member gives what a library exports under a name. If that is a function, it gives its result for args.
func (rt *Runtime) Member(library, name string, args []any) (any, error) {
	if len(rt.active) == 0 {
		rt.watch.Begin()
	}
	exported, err := rt.importModule(library, nil)
	if err != nil {
		return nil, err
	}
	members, ok := exported.(*dict)
	if !ok {
		return nil, fmt.Errorf("the library %q exports no map; end it with export {%s: …}", library, name)
	}
	member, found := members.fields[name]
	if !found {
		return nil, fmt.Errorf("the library %q does not export %q%s", library, name, diag.SuggestOrList(name, value.Keys(members.fields)))
	}
	callee, ok := member.(*closure)
	if !ok && len(args) > 0 {
		return nil, fmt.Errorf("%s of the library %q is not a function of its own; give it no arguments", name, library)
	} else if !ok {
		return rt.toValue(member)
	}
	copies := make([]object, len(args))
	for i, arg := range args {
		copies[i] = rt.fromValue(arg)
	}
	uses := rt.secretUses()
	result, err := rt.invoke(callee, copies)
	if err != nil {
		return nil, err
	}
	for i, copied := range copies {
		if after, err := rt.toValue(copied); err != nil || !reflect.DeepEqual(after, args[i]) {
			return nil, fmt.Errorf("%s changes its argument, which the template would not see; make it change a copy, and return that", name)
		}
	}
	v, err := rt.toValue(result)
	rt.noteResult(v, uses, callee.file)
	return v, err
}
