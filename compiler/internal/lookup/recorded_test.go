package lookup

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// The results are Ansible's, recorded by record.py beside the corpus. Where it fails, want is null.
func TestListLookupsAgreeWithAnsible(t *testing.T) {
	text, err := os.ReadFile("../jinja/testdata/lookups.json")
	if err != nil {
		t.Fatal(err)
	}
	var corpus struct {
		Cases []struct {
			Lookup      string
			Terms, Want []any
		}
	}
	if err := json.Unmarshal(text, &corpus); err != nil || len(corpus.Cases) == 0 {
		t.Fatalf("the corpus has no cases: %v", err)
	}
	for _, c := range corpus.Cases {
		got, err := Builtins()[c.Lookup].Find(&Call{Terms: c.Terms})
		if (err != nil) != (c.Want == nil) || err == nil && !reflect.DeepEqual(got, c.Want) {
			t.Errorf("%s %v = %v, %v; want %v", c.Lookup, c.Terms, got, err, c.Want)
		}
	}
}
