package initsys

import (
	"slices"
	"testing"
)

// The states are those that systemctl(1) lists for is-enabled.
func TestChangesFileState(t *testing.T) {
	for state, want := range map[string][]string{
		"enabled":         {Disable, Mask},
		"enabled-runtime": {Enable, Disable, Mask},
		"linked":          {Enable, Mask},
		"linked-runtime":  {Enable, Mask},
		"masked":          {Enable, Unmask},
		"masked-runtime":  {Enable, Mask, Unmask},
		"disabled":        {Enable, Mask},
		"static":          {Mask},
		"indirect":        {Mask},
		"not-found":       {Mask},
	} {
		got := slices.DeleteFunc([]string{Enable, Disable, Mask, Unmask}, func(action string) bool { return !ChangesFileState(action, state) })
		if !slices.Equal(got, want) {
			t.Errorf("%s is changed by %v, want %v", state, got, want)
		}
	}
}
