package catalog

import "maps"

func convert(c Conversion) rule { return func(Value) Property { return Property{Conversion: c} } }
func drop(why string) rule      { return func(Value) Property { return Property{Dropped: why} } }
func refuse(advice string) rule { return func(Value) Property { return Property{Unported: advice} } }
func keep(Value) Property       { return Property{} }

// when applies then to the listed literals, and otherwise to every other value.
func when(literals []string, then, otherwise rule) rule {
	return func(v Value) Property {
		if v.is(literals...) {
			return then(v)
		}
		return otherwise(v)
	}
}

// unlessOff drops a property that is turned off.
func unlessOff(otherwise rule) rule {
	return when([]string{"false", "nil"}, drop("it is off by default"), otherwise)
}

func with(base, more map[string]rule) map[string]rule {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// addIf returns one addition, or none.
func addIf(needed bool, property, code string) []Addition {
	if !needed {
		return nil
	}
	return []Addition{{property, code}}
}

func always(property, code string) func(Declaration) ([]Addition, string) {
	return func(Declaration) ([]Addition, string) { return []Addition{{property, code}}, "" }
}
