package inventory

import (
	"testing"

	"agentd/converger"
	"agentd/converger/event"
)

func TestStockIsEncodedAsMarshalWould(t *testing.T) {
	for _, k := range []*stock{
		{Resources: map[string]*managed{}, Made: map[string]*made{}},
		{
			Resources: map[string]*managed{
				"b > \"c\"\xff": {Item: Item{Resource: "b"}, Lists: []string{"1"}},
				"a":             {Notifies: []converger.Sent{{Target: "b"}}},
			},
			Made: map[string]*made{"/é": {Keys: []string{"a"}}, "/<": {Image: converger.Image{Kind: converger.File}}},
		},
	} {
		want, _ := event.Marshal(k)
		if got, err := k.encode(); err != nil || string(got) != string(want) {
			t.Errorf("got %s, want %s; error %v", got, want, err)
		}
	}
}
