package chef

import (
	"cmp"
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// links translates an after_created that adds notifications and subscriptions, each perhaps under conditions.
func (r *resourceFile) links(t *translate.Translator, e *export, layout target.Layout, def *syntax.Def) {
	in := r.body(needsResource)
	in.onResource = true
	keys := []string{"notifies"}
	eachCall(def.Body, func(call *syntax.Call) {
		if call.Name == "subscribes" {
			keys = []string{"notifies", "subscribes"}
		}
	})
	for _, key := range keys {
		var found []target.Expr
		t.With(in, func() { found = r.linksIn(t, in, key, def.Body) })
		if found == nil {
			continue
		}
		value := found[0]
		if len(found) > 1 {
			value = target.ListOf(found...)
		}
		if _, fixed := target.TextOf(value); !fixed {
			value = &target.Func{Params: []*target.Var{r.r}, Body: []target.Stmt{&target.Return{Value: value}}}
		}
		layout.Above = slices.DeleteFunc(layout.Above, func(line string) bool { return line == "" })
		e.keys.Items, layout = append(e.keys.Items, &target.Item{Layout: layout, Key: key, Value: value}), target.Layout{}
	}
}

func (r *resourceFile) linksIn(t *translate.Translator, in body, key string, nodes []syntax.Node) (found []target.Expr) {
	for _, n := range nodes {
		if test, ok := n.(*syntax.If); ok {
			condition := t.Contained(test.Condition, func() translate.Value { return translate.Value{Expr: t.Condition(test.Condition)} }).Expr
			for _, link := range r.linksIn(t, in, key, test.Then) {
				found = append(found, &target.Choice{Condition: condition, Then: link, Else: target.Null()})
			}
			for _, link := range r.linksIn(t, in, key, test.Else) {
				found = append(found, &target.Choice{Condition: condition, Then: target.Null(), Else: link})
			}
			continue
		}
		call := cmp.Or(syntax.Bare(n), &syntax.Call{})
		isLink := call.Name == "notifies" || call.Name == "subscribes"
		if call.Name != key && (isLink || key != "notifies") {
			continue
		}
		found = append(found, t.Contained(n, func() translate.Value {
			if !isLink {
				t.Refuse(n, "after_created does more than notify and subscribe; do it in a default or an action")
			}
			return translate.Value{Expr: r.link(t, in, call)}
		}).Expr)
	}
	return found
}

// link translates a notification as that of a declaration of the type.
func (r *resourceFile) link(t *translate.Translator, in body, call *syntax.Call) target.Expr {
	if r.made[call] == nil {
		name := &syntax.String{Span: call.Span, Quote: syntax.Plain}
		r.made[call] = &syntax.Call{Span: call.Span, Name: r.defaultTypeName(), Args: []syntax.Node{name}, Block: &syntax.Block{Span: call.Span, Body: []syntax.Node{call}}}
	}
	declared := in.declaration(t, r.made[call])
	properties, ok := declared.Args[len(declared.Args)-1].(*target.Map)
	if !ok || len(properties.Items) != 1 {
		t.Refuse(call, "the notification has no translation here; write it in the export")
	}
	return properties.Items[0].Value
}
