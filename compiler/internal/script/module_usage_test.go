package script

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/stdlib"

	"agentd/compiler/internal/limit"
)

// Each of Tengo's functions is asked how many arguments it takes, so the hint cannot be wrong about that.
func TestUsageFitsTengosFunctions(t *testing.T) {
	rt := New(limit.NewWatch(context.Background(), nil), libraries)
	for name := range stdlib.BuiltinModules {
		if CheckModule(name) != nil {
			continue
		}
		module, err := rt.loadModule(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, member := range module.(*dict).fields {
			f, ok := member.(*moduleFunction)
			if !ok {
				continue
			}
			parameters, found := parametersOf(f.name)
			if !found {
				t.Errorf("moduleParameters lacks %s", f.name)
			}
			most := len(strings.Fields(parameters))
			for given := range most + 2 {
				_, err := rt.await(f, slices.Repeat([]object{integer(1)}, given), 0)
				if fits := given >= most-strings.Count(parameters, "?") && given <= most; fits == errors.Is(err, tengo.ErrWrongNumArguments) {
					t.Errorf("%s(%s), given %d arguments: %v", f.name, parameters, given, err)
				}
			}
		}
	}
}
