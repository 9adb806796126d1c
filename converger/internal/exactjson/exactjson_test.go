package exactjson

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

type embedded struct{ Inner string }

type sample struct {
	embedded
	Time  time.Time
	List  []string
	Map   map[string]*string
	Any   any
	Bytes []byte
}

func sampleOf(text string) *sample {
	return &sample{embedded{text}, time.Unix(1, 0).UTC(), []string{text}, map[string]*string{text: &text}, text, []byte("\xff")}
}

func TestAnyBytesComeBack(t *testing.T) {
	pieces := []string{"a", "é", "\xe9", "\xc3", "\xa9", "\xed\xb3\xa9", "\x00", "\n", `"`, `\`, `\udce9`, `\ufffd`, "udce9", "\ufffd", "\U0010FFE9", "💩", ">"}
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		given, got := sampleOf(text), new(sample)
		stored, err := Marshal(given)
		if err == nil {
			err = Unmarshal(stored, got)
		}
		if want := sampleOf(text); err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(given, want) {
			t.Fatalf("%q was stored as %s, and came back as %+v with error %v", text, stored, got, err)
		}
	}
}

// The stored form is what Python's json.dumps(os.fsdecode(b"caf\xe9")) gives.
func TestStoredForm(t *testing.T) {
	stored, err := Marshal("caf\xe9")
	if string(stored) != `"caf\udce9"` || err != nil {
		t.Errorf("got %s, %v", stored, err)
	}
	var text string
	if err := json.Unmarshal(stored, &text); text != "caf\ufffd" || err != nil {
		t.Errorf("an older reader gets %q, %v", text, err)
	}
	if err := Unmarshal([]byte(`"\ud83d\udca9\udca9"`), &text); text != "💩\xa9" || err != nil {
		t.Errorf("a surrogate pair and a byte gave %q, %v", text, err)
	}
}
