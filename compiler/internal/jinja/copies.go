package jinja

import (
	"cmp"
	"slices"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// Ansible copies a variable each time that it fetches one, so a template may change its lists and maps.

// copyAllowance is how many items one render copies again. After that it shares them, so that a loop
// that reads a large variable takes linear time.
const copyAllowance = 200_000

type copier struct {
	copied int
	// frozen holds the lists and maps that are shared, and so must not change.
	frozen map[any]bool
}

func (c *copier) copy(m *py.Meter, v any, again bool) (any, error) {
	if again && c.copied > copyAllowance {
		c.freeze(v)
		return v, nil
	}
	return rebuild(m.Walk(), v, func(items int) {
		if again {
			c.copied += items
		}
	})
}

func (c *copier) freeze(v any) {
	if !isChangeable(v) || c.frozen[v] {
		return
	}
	if c.frozen == nil {
		c.frozen = map[any]bool{}
	}
	c.frozen[v] = true
	for _, item := range itemsOf(v) {
		c.freeze(item)
	}
}

func isChangeable(v any) bool {
	switch v.(type) {
	case *py.List, *py.Dict:
		return true
	}
	return false
}

// adopt makes a value from outside into a template's own, with its keys in the order written.
func adopt(m *py.Meter, v any) (any, error) { return rebuild(m.Walk(), v, func(int) {}) }

func rebuild(w *py.Walk, v any, count func(items int)) (any, error) {
	switch v := v.(type) {
	case py.InOrder:
		return v, nil
	case Object:
		return adopted{v}, nil
	case *py.List, []any:
		items, err := py.Items(v)
		defer w.Leave()
		if err = cmp.Or(err, w.Enter(len(items))); err != nil {
			return nil, err
		}
		count(len(items))
		shape, _ := py.ShapeOf(v)
		items, err = py.Map(items, func(item any) (any, error) { return rebuild(w, item, count) })
		return &py.List{Items: items, Shape: shape}, err
	case *py.Dict, map[string]any:
		entries, err := py.OrderedEntries(v)
		defer w.Leave()
		err = cmp.Or(err, w.Enter(len(entries)))
		count(len(entries))
		for i := 0; i < len(entries) && err == nil; i++ {
			entries[i].Value, err = rebuild(w, entries[i].Value, count)
		}
		if err != nil {
			return nil, err
		}
		return py.NewDict(entries)
	}
	return v, nil
}

// adopted is an Object, such as node, whose maps are in the order written. It stays lazy, and cannot be changed.
type adopted struct{ Object }

func (adopted) InOrder() {}

func (a adopted) Get(key string) (any, bool, error) {
	v, found, err := a.Object.Get(key)
	if err == nil {
		v, err = py.Read(v)
	}
	if items, isList := v.([]any); err != nil || isList && !slices.ContainsFunc(items, hasKeys) {
		return v, found, err
	}
	v, err = adopt(new(py.Meter), v)
	return v, found, err
}

func hasKeys(v any) bool { return py.IsMap(v) || py.IsList(v) }

// watcher keeps the views of a render up to date.
type watcher struct {
	views map[*py.List]*view
	// changes counts the changes to each list and map, from the first view on.
	changes    map[any]int
	lastView   *py.List
	lastViewOf *py.Method
}

// view is the result of keys, values or items, which in Python follows its map.
type view struct {
	method *py.Method
	// changes is how often the map had changed when the view was filled.
	changes int
}

// callMethod calls a method, and notes what it means for shared variables and for views.
func (s *scope) callMethod(at syntax.At, method *py.Method, args *py.Args) (any, error) {
	call := func() (any, error) { return s.runBuiltin(at, method.Builtin, method.Subject, args) }
	if s.vars == nil || !isChangeable(method.Subject) {
		return call()
	}
	switch method.Builtin.Name {
	case "append", "extend", "insert", "remove", "clear", "reverse", "sort", "pop", "update", "setdefault":
		if s.vars.frozen[method.Subject] {
			return nil, s.template.Errorf(at, "this variable is too large to be copied each time that it is read, so it cannot be changed; change a copy that is made before the loop")
		}
		if s.changes != nil {
			s.changes[method.Subject]++
		}
	case "keys", "values", "items":
		v, err := call()
		s.lastView, _ = v.(*py.List)
		s.lastViewOf = method
		return v, err
	}
	return call()
}

// watch makes v follow its map from now on, if it is the view that has just been made.
func (r *render) watch(v any) {
	if list, ok := v.(*py.List); ok && r.ansible && list == r.lastView {
		if r.views == nil {
			r.views, r.changes = map[*py.List]*view{}, map[any]int{}
		}
		subject := r.lastViewOf.Subject
		r.views[list], r.lastView = &view{r.lastViewOf, r.changes[subject]}, nil
	}
}

// refresh fills a view again if its map has changed.
func (r *render) refresh(v any) error {
	list, _ := v.(*py.List)
	w := r.views[list]
	if w == nil || w.changes == r.changes[w.method.Subject] {
		return nil
	}
	fresh, err := w.method.Invoke(&py.Args{Meter: &r.meter})
	if filled, ok := fresh.(*py.List); ok {
		list.Items, w.changes = filled.Items, r.changes[w.method.Subject]
	}
	return cmp.Or(err, r.meter.Visit(len(list.Items)))
}

// refreshItem is refresh for the one item that a loop is about to take.
func (r *render) refreshItem(list *py.List, i int) {
	w := r.views[list]
	if w == nil || w.changes == r.changes[w.method.Subject] || i >= len(list.Items) {
		return
	}
	if entry, found := w.method.Subject.(*py.Dict).EntryAt(i); found && list.Shape == py.DictValues {
		list.Items[i] = entry.Value
	} else if found && list.Shape == py.DictItems {
		list.Items[i] = py.NewTuple(entry.Key, entry.Value)
	}
}
