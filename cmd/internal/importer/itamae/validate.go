package itamae

import (
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

var ruleClasses = map[string]string{
	"string": "String", "integer": "Integer", "float": "Float", "numeric": "Numeric", "array": "Array", "boolean": "TrueClass or FalseClass",
}

// validate translates node.validate!, and reports false for any other statement.
func validate(t *translate.Translator, n syntax.Node) bool {
	call, ok := n.(*syntax.Call)
	if !ok || !isNode(call.Receiver) || call.Name != "validate!" || call.Block == nil || len(call.Block.Body) != 1 {
		return false
	}
	schema, ok := rule(t, call.Block.Body[0]).(*target.Map)
	if !ok {
		t.Refuse(call, "the schema is not a hash; write it as one")
	}
	given := &target.Map{}
	for _, item := range schema.Items {
		key := strings.TrimSuffix(item.Key, "?")
		refuseHidden(t, call, key)
		given.Items = append(given.Items, &target.Item{Key: key, Value: target.Builtin("get", node, target.Text(key))})
	}
	t.Do(target.Ruby("validate", given, schema))
	return true
}

// rule gives a part of a schema as ruby.validate takes it.
func rule(t *translate.Translator, n syntax.Node) target.Expr {
	if keys, plain := literalKeys(n); plain {
		rules := &target.Map{Tall: n.At().Line != n.At().EndLine}
		for i, pair := range n.(*syntax.Hash).Pairs {
			key, value := keys[i], pair.Value
			if strings.HasSuffix(key, "?") {
				t.Refuse(pair, "a key of the schema ends in ?, which here makes it optional; test it with if and fail")
			}
			if call := syntax.Bare(value); call != nil && call.Name == "optional" && len(call.Args) == 1 {
				key, value = key+"?", call.Args[0]
			}
			rules.Items = append(rules.Items, &target.Item{Layout: t.Layout(pair), Key: key, Value: rule(t, value)})
		}
		return rules
	}
	switch call := syntax.Bare(n); {
	case call == nil:
	case call.Name == "array_of" && len(call.Args) == 1:
		return target.ListOf(rule(t, call.Args[0]))
	case len(call.Args) == 0 && ruleClasses[call.Name] != "":
		return target.Text(ruleClasses[call.Name])
	}
	return t.Refuse(n, "this rule of node.validate! has no translation; test the attribute with if and fail").Expr
}
