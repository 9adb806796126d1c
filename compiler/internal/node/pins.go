package node

import (
	"maps"

	"agentd/compiler/internal/world"
	"agentd/converger/value"
)

// Maybe is a value that may be absent, which is not the same as null.
type Maybe struct {
	Value   any
	Present bool
}

// Equal takes all functions to be equal, since each compile makes its own.
func (m Maybe) Equal(other Maybe) bool {
	if m.Present != other.Present {
		return false
	}
	if value.IsLate(m.Value) || value.IsLate(other.Value) {
		return value.Equal(value.Plain(m.Value), value.Plain(other.Value))
	}
	return value.Equal(m.Value, other.Value)
}

// Pin makes an attribute or fact read as Then whenever it would read as When.
type Pin struct {
	Path       []string
	When, Then Maybe
	// Order, if set, is all that is pinned: the order of the keys of the map at Path.
	Order  []string
	Always bool
}

// pinned finds a replay's pins by path, since there may be thousands.
type pinned struct {
	at    map[string]Pin
	below map[string][]Pin
	// built holds maps with their pins applied, as of a count of writes and reloads.
	built map[string]Maybe
	asOf  int
}

func newPinned(pins []Pin) *pinned {
	p := &pinned{at: map[string]Pin{}, below: map[string][]Pin{}, built: map[string]Maybe{}}
	for _, pin := range pins {
		if joined := world.JoinPath(pin.Path); pin.Order != nil {
			p.below[joined] = append(p.below[joined], pin)
		} else {
			p.at[joined] = pin
		}
		for depth := range pin.Path {
			above := world.JoinPath(pin.Path[:depth])
			p.below[above] = append(p.below[above], pin)
		}
	}
	return p
}

// holds reports whether a pin applies now. What is to be absent is so however far it has been built up.
func (n *Node) holds(pin Pin) (bool, error) {
	if pin.Order != nil || pin.Always {
		return true, nil
	}
	current, present, err := n.tree.Get(pin.Path)
	return err == nil && (!pin.Then.Present || pin.When.Equal(Maybe{current, present})), err
}

// Stored is the tree's value at path, under a replay's pins.
func (n *Node) Stored(path []string) (v any, found bool, err error) {
	v, found, err = n.tree.Get(path)
	if len(n.pins.below) == 0 || err != nil {
		return v, found, err
	}
	for end := 1; end <= len(path); end++ {
		pin, isPinned := n.pins.at[world.JoinPath(path[:end])]
		if !isPinned {
			continue
		}
		if holds, err := n.holds(pin); holds || err != nil {
			below, depth := descend(pin.Then.Value, path[end:])
			return below, pin.Then.Present && end+depth == len(path), err
		}
	}
	whole, err := n.withPinsBelow(path, Maybe{v, found})
	return whole.Value, whole.Present, err
}

func (n *Node) withPinsBelow(path []string, v Maybe) (Maybe, error) {
	p, joined := n.pins, world.JoinPath(path)
	if now := n.tree.Writes() + n.facts.Reloads(); p.asOf != now {
		p.asOf = now
		clear(p.built)
	}
	if built, known := p.built[joined]; known {
		return built, nil
	}
	var pins []Pin
	for _, pin := range p.below[joined] {
		holds, err := n.holds(pin)
		if err != nil {
			return Maybe{}, err
		}
		if holds {
			pins = append(pins, pin)
		}
	}
	if len(pins) > 0 {
		v = replaced(v, len(path), pins)
		p.built[joined] = v
	}
	return v, nil
}

// replaced returns v, which is depth keys down, with a copy of each map that the pins alter.
func replaced(v Maybe, depth int, pins []Pin) Maybe {
	byKey := map[string][]Pin{}
	var order []string
	for _, pin := range pins {
		switch {
		case len(pin.Path) > depth:
			byKey[pin.Path[depth]] = append(byKey[pin.Path[depth]], pin)
		case pin.Order != nil:
			order = pin.Order
		default:
			return pin.Then
		}
	}
	old, isMap := v.Value.(map[string]any)
	fields := make(map[string]any, len(old))
	maps.Copy(fields, old)
	for key, inner := range byKey {
		field, has := old[key]
		if with := replaced(Maybe{field, has}, depth+1, inner); with.Present {
			fields[key] = with.Value
		} else {
			delete(fields, key)
		}
	}
	if !isMap && len(fields) == 0 {
		return v
	}
	if order == nil {
		return Maybe{value.WithOrderOf(fields, old), true}
	}
	return Maybe{value.WithOrder(fields, order), true}
}
