package structured

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestTOMLIsSoundExactlyIfTheLibraryDecodesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	key := func() string { return pick("a", "b", "c", `"a"`) + pick("", "", ".a", ".b", ".a.b") }
	var item func() string
	item = func() string {
		switch random.IntN(12) {
		case 0:
			return "{" + key() + " = " + item() + ", " + key() + " = " + item() + "}"
		case 1:
			return "[" + item() + ", " + item() + "]"
		case 2:
			return pick("9223372036854775808", "1e999", "2021-02-30", "25:00:00", "1__0", "01", "0x", `"\q"`, "tru", "", "1 2", "1 # \x01",
				"2021-02-03 04:05:06+24:00", "'\x01'", `"\ud800"`, "1.", "1\r")
		}
		return pick("1", "-inf", "0x1F", "1_0.5", "2021-02-03 04:05:06Z", "04:05:06", "2021-02-03", "true", "'x'", "{}", "[]")
	}
	accepted := 0
	for range 10_000 {
		var text strings.Builder
		for range 1 + random.IntN(5) {
			text.WriteString(pick("["+key()+"]", "[["+key()+"]]", key()+" = "+item(), key()+" = "+item()) + "\n")
		}
		err := toml.Unmarshal([]byte(text.String()), new(map[string]any))
		if _, sound := readTOML(text.String()); sound != (err == nil) {
			t.Fatalf("sound is %v, and the library says %v, of\n%s", sound, err, &text)
		} else if sound {
			accepted++
		}
	}
	if accepted < 2000 || accepted > 8000 {
		t.Errorf("%d texts were sound, so one side is hardly tested", accepted)
	}
}
