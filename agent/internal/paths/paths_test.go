package paths

import (
	"testing"

	"agentd/converger"
	"agentd/converger/resource"
)

func hostWith(t *testing.T, files ...string) resource.System {
	texts := map[string]string{}
	for _, name := range files {
		texts[name] = ""
	}
	host, err := converger.NewPretendHost(converger.PretendOptions{Files: texts})
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func TestAStoredNameIsMendedOnlyIfOneEntryFits(t *testing.T) {
	host := hostWith(t, "/caf\xe9/menu", "/two/\xe8", "/two/\xe9", "/exact/\ufffd", "/exact/\xe9")
	for stored, want := range map[string]string{
		"/caf\ufffd/menu": "/caf\xe9/menu", "/two/\ufffd": "/two/\ufffd", "/exact/\ufffd": "/exact/\ufffd", "/gone/\ufffd": "/gone/\ufffd",
	} {
		if got := Real(host, stored); got != want {
			t.Errorf("%q gives %q, want %q", stored, got, want)
		}
	}
}

func TestHoldsOnly(t *testing.T) {
	host := hostWith(t, "/ours/a", "/mixed/a", "/mixed/theirs")
	made := map[string]bool{"/ours/a": true, "/mixed/a": true}
	for path, want := range map[string]bool{"/ours": true, "/mixed": false, "/ours/a": true, "/gone": true} {
		if got := HoldsOnly(host, path, made); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
