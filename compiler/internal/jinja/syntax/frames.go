package syntax

// Frame lists the names that the top of a template, or the body of a loop, macro or block, mentions outside the
// bodies nested in it. Jinja2 fetches a variable once for the outermost frame that mentions it.
type Frame struct {
	// SetFirst says of each name whether the frame sets it before it reads it. Jinja2 never fetches such a one.
	SetFirst map[string]bool
	// UsesLoop says whether the body, at any depth, mentions loop. Otherwise Jinja2 does not make that variable.
	UsesLoop bool
}

// analysis fills in the frames of a template.
type analysis struct {
	frames map[Statement]*Frame
	frame  *Frame
	// branches counts the enclosing ifs of this frame. What is set in one may not be set at all.
	branches int
}

// open analyses a frame. The owner of the top one is nil.
func (a *analysis) open(owner Statement, body []Statement, first ...Expr) {
	inner := &analysis{frames: a.frames, frame: &Frame{SetFirst: map[string]bool{}}}
	a.frames[owner] = inner.frame
	inner.read(first...)
	inner.statements(body)
	if a.frame != nil && inner.frame.UsesLoop {
		a.frame.UsesLoop = true
	}
}

func (a *analysis) mention(name string, set bool) {
	if _, known := a.frame.SetFirst[name]; !known {
		a.frame.SetFirst[name] = set && a.branches == 0
	}
}

func (a *analysis) set(target Expr) {
	switch node := target.(type) {
	case *Name:
		a.mention(node.Name, true)
	case *List:
		for _, item := range node.Items {
			a.set(item)
		}
	default:
		a.read(target)
	}
}

func (a *analysis) statements(body []Statement) {
	for _, statement := range body {
		switch node := statement.(type) {
		case *Print:
			a.read(node.Value)
		case *Do:
			a.read(node.Value)
		case *If:
			a.branches++
			for i, condition := range node.Conditions {
				a.read(condition)
				a.statements(node.Bodies[i])
			}
			a.statements(node.Else)
			a.branches--
		case *For:
			a.read(node.Over)
			a.open(node, node.Else)
			a.open(node, node.Body)
		case *Set:
			a.read(node.Value)
			a.set(node.Target)
		case *Capture:
			a.set(node.Target)
			a.open(node, node.Body, node.Value)
		case *With:
			a.read(node.Values...)
			a.open(node, node.Body)
		case *Macro:
			a.mention(node.Name, true)
			a.open(node, node.Body, node.Defaults...)
		case *CallBlock:
			a.read(node.Call)
			a.open(node.Caller, node.Caller.Body, node.Caller.Defaults...)
		case *Block:
			a.open(node, node.Body)
		case *Extends:
			a.read(node.Template)
		case *Include:
			a.read(node.Template)
		case *Import:
			a.read(node.Template)
		}
	}
}

func (a *analysis) read(exprs ...Expr) {
	for _, expr := range exprs {
		Inspect(expr, func(inner Expr) {
			if name, ok := inner.(*Name); ok {
				a.mention(name.Name, false)
				a.frame.UsesLoop = a.frame.UsesLoop || name.Name == "loop"
			}
		})
	}
}

// Inspect visits expr and every expression in it.
func Inspect(expr Expr, visit func(Expr)) {
	var parts []Expr
	var arguments []Argument
	switch node := expr.(type) {
	case nil:
		return
	case *List:
		parts = node.Items
	case *Dict:
		parts = append(append(parts, node.Keys...), node.Values...)
	case *Attribute:
		parts = []Expr{node.Of}
	case *Item:
		parts = []Expr{node.Of, node.Key}
	case *Slice:
		parts = append([]Expr{node.Of}, node.Bounds[:]...)
	case *Call:
		parts, arguments = []Expr{node.Callee}, node.Arguments
	case *Apply:
		parts, arguments = []Expr{node.Subject}, node.Arguments
	case *Unary:
		parts = []Expr{node.Operand}
	case *Binary:
		parts = []Expr{node.Left, node.Right}
	case *Logic:
		parts = []Expr{node.Left, node.Right}
	case *Compare:
		parts = node.Operands
	case *Choice:
		parts = []Expr{node.Condition, node.Then, node.Else}
	}
	visit(expr)
	for _, part := range parts {
		Inspect(part, visit)
	}
	for _, argument := range arguments {
		Inspect(argument.Value, visit)
	}
}
