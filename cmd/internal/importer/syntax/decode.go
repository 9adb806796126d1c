package syntax

import (
	"math"
	"strconv"
)

// wire is a node as tree.rb writes it. Its children have fixed places, and a list is a child of the type "list".
type wire struct {
	Type     string  `json:"t"`
	Span     [4]int  `json:"s"`
	Value    string  `json:"v"`
	Flag     string  `json:"f"`
	Children []*wire `json:"c"`
}

func (w *wire) child(i int) Node  { return w.Children[i].node() }
func (w *wire) list(i int) []Node { return typed[Node](w.Children[i]) }

func typed[T Node](list *wire) (all []T) {
	for _, child := range list.Children {
		if n, ok := child.node().(T); ok {
			all = append(all, n)
		}
	}
	return all
}

func (w *wire) node() Node {
	if w == nil {
		return nil
	}
	at, flagged := Span{w.Span[0], w.Span[1], w.Span[2], w.Span[3]}, w.Flag != ""
	switch w.Type {
	case "word":
		return &Word{at, w.Value}
	case "int":
		if n, err := strconv.ParseInt(w.Value, 10, 64); err == nil && n != math.MinInt64 {
			return &Int{at, n}
		}
		return &Unsupported{at, "an integer past 64 bits"}
	case "float":
		if n, err := strconv.ParseFloat(w.Value, 64); err == nil {
			return &Float{at, n}
		}
		return &Unsupported{at, "an infinite number"}
	case "text":
		return &Text{at, w.Value}
	case "string":
		return &String{at, Quote(w.Value), typed[Node](w), w.Flag}
	case "array":
		return &Array{at, typed[Node](w)}
	case "hash":
		return &Hash{at, typed[*Pair](w), flagged}
	case "pair":
		return &Pair{at, w.child(0), w.child(1)}
	case "range":
		return &Range{at, w.child(0), w.child(1), flagged}
	case "variable":
		return &Variable{at, w.Value}
	case "constant":
		return &Constant{at, w.Value}
	case "call":
		block, _ := w.child(3).(*Block)
		return &Call{at, w.child(0), w.Value, w.list(1), block, w.child(2), flagged}
	case "block":
		return numbered(&Block{at, typed[*Param](w.Children[0]), w.list(1), flagged})
	case "param":
		return &Param{at, ParamKind(w.Flag), w.Value, w.child(0), typed[*Param](w.Children[1])}
	case "splat":
		return &Splat{at, w.child(0)}
	case "logic":
		return &Logic{at, w.Value, w.child(0), w.child(1)}
	case "assign":
		return &Assign{at, w.child(0), w.Value, w.child(1)}
	case "if":
		return &If{at, w.child(0), w.list(1), w.list(2)}
	case "case":
		return &Case{at, w.child(0), typed[*When](w.Children[1]), w.list(2)}
	case "when":
		return &When{at, w.list(0), w.list(1)}
	case "while":
		return &While{at, w.child(0), w.list(1)}
	case "jump":
		return &Jump{at, w.Value, w.child(0)}
	case "def":
		return &Def{at, w.Value, flagged, typed[*Param](w.Children[0]), w.list(1)}
	case "module":
		return &Module{at, w.Value, flagged, w.child(0), w.list(1)}
	case "sequence":
		return &Sequence{at, typed[Node](w)}
	case "rescue":
		return &Rescue{at, w.list(0), w.list(1)}
	}
	return &Unsupported{at, w.Value}
}

// numbered gives a block that reads _1 or _2 those parameters.
func numbered(b *Block) *Block {
	if len(b.Params) > 0 {
		return b
	}
	Walk(&Sequence{Body: b.Body}, func(n Node) bool {
		if v, ok := n.(*Variable); ok && len(v.Name) == 2 && v.Name >= "_1" && v.Name <= "_9" {
			for len(b.Params) < int(v.Name[1]-'0') {
				b.Params = append(b.Params, &Param{Span: v.Span, Kind: Positional, Name: "_" + strconv.Itoa(len(b.Params)+1)})
			}
		}
		_, isBlock := n.(*Block)
		return !isBlock
	})
	return b
}
