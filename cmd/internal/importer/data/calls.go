package data

import (
	"io/fs"
	"math"
	"math/big"
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// call gives nil for a call that it cannot work out.
func (c *Constants) call(n *syntax.Call) target.Expr {
	class, _ := n.Receiver.(*syntax.Constant)
	switch {
	case n.Pass != nil:
		return nil
	case n.Receiver == nil && n.Name == "__dir__":
		return target.Text(path.Dir(c.Name))
	case n.Receiver == nil:
		return nil
	case class != nil && (class.Name == "File" || class.Name == "IO"):
		return c.onFile(n)
	case n.Block != nil && (n.Name == "map" || n.Name == "collect") && len(n.Block.Body) == 1:
		list := &target.List{Tall: true}
		c.each(n, func() { list.Items = append(list.Items, &target.Item{Value: c.Of(n.Block.Body[0])}) })
		return list
	case n.Block != nil || len(n.Args) > 1:
		return nil
	case len(n.Args) == 1:
		return c.binary(n, c.Of(n.Receiver), c.Of(n.Args[0]))
	}
	switch n.Name {
	case "freeze":
		return c.Of(n.Receiver)
	case "to_s":
		return target.Text(c.shown(n, c.Of(n.Receiver)))
	case "strip":
		return target.Text(strings.Trim(c.Text(n.Receiver), " \t\r\n\v\f\x00"))
	case "chomp":
		return target.Text(strings.TrimSuffix(strings.TrimSuffix(c.Text(n.Receiver), "\n"), "\r"))
	case "-@":
		return c.binary(&syntax.Call{Span: n.Span, Name: "*"}, target.Int(-1), c.Of(n.Receiver))
	}
	return nil
}

// onFile is for a version or a key that is kept in a file beside this one.
func (c *Constants) onFile(n *syntax.Call) target.Expr {
	var args []string
	for _, arg := range n.Args {
		args = append(args, c.Text(arg))
	}
	fromHere := strings.Contains(c.File.Source(n), "__FILE__") || strings.Contains(c.File.Source(n), "__dir__")
	switch {
	case !fromHere || len(args) == 0:
	case n.Name == "dirname":
		return target.Text(path.Dir(args[0]))
	case n.Name == "join":
		return target.Text(path.Join(args...))
	case n.Name == "expand_path" && len(args) == 2:
		return target.Text(path.Join(args[1], args[0]))
	case n.Name == "read" && fs.ValidPath(path.Clean(args[0])):
		if text, err := c.ReadFile(args[0]); err == nil && len(text) <= syntax.MaxSize {
			return c.quoted(&syntax.String{Span: n.Span, Parts: []syntax.Node{&syntax.Text{Value: string(text)}}})
		}
	}
	return nil
}

func (c *Constants) binary(n *syntax.Call, left, right target.Expr) target.Expr {
	switch left := left.(type) {
	case *target.Literal:
		if right, ok := right.(*target.Literal); ok {
			if v := calculate(left.Value, n.Name, right.Value); v != nil {
				text, _ := v.(string)
				c.charge(n, len(text))
				return &target.Literal{Value: v}
			}
		}
	case *target.List:
		if right, ok := right.(*target.List); ok && n.Name == "+" {
			return &target.List{Items: slices.Concat(left.Items, right.Items), Tall: left.Tall || right.Tall}
		}
		if separator, ok := target.TextOf(right); ok && n.Name == "join" {
			var parts []string
			for _, item := range left.Items {
				parts = append(parts, c.shown(n, item.Value))
				c.charge(n, len(separator))
			}
			return target.Text(strings.Join(parts, separator))
		}
	case *target.Map:
		if right, ok := right.(*target.Map); ok && n.Name == "merge" {
			merged := &target.Map{Items: slices.Clone(left.Items)}
			for _, item := range right.Items {
				Put(merged, item)
			}
			return merged
		}
	}
	return nil
}

// calculate gives nil where Ruby's result is not a string, a finite float or an integer of 64 bits.
func calculate(left any, operator string, right any) any {
	if a, ok := left.(string); ok {
		if b, ok := right.(string); ok && operator == "+" {
			return a + b
		}
		return nil
	}
	if a, ok := left.(int64); ok {
		if b, ok := right.(int64); ok {
			return calculateInts(big.NewInt(a), operator, big.NewInt(b))
		}
	}
	a, b := asFloat(left), asFloat(right)
	v, known := map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b}[operator]
	if !known || math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return v
}

func asFloat(v any) float64 {
	switch v := v.(type) {
	case int64:
		return float64(v)
	case float64:
		return v
	}
	return math.NaN()
}

func calculateInts(a *big.Int, operator string, b *big.Int) any {
	const bits = 64
	small := b.Sign() >= 0 && b.Int64() < bits
	switch {
	case operator == "+":
		a.Add(a, b)
	case operator == "-":
		a.Sub(a, b)
	case operator == "*":
		a.Mul(a, b)
	case operator == "/" && b.Sign() > 0:
		a.Div(a, b)
	case operator == "%" && b.Sign() > 0:
		a.Mod(a, b)
	case operator == "**" && small:
		a.Exp(a, b, nil)
	case operator == "<<" && small:
		a.Lsh(a, uint(b.Uint64()))
	default:
		return nil
	}
	if !a.IsInt64() {
		return nil
	}
	return a.Int64()
}
