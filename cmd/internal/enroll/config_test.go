package enroll

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsAreMergedOrRefused(t *testing.T) {
	for _, c := range []struct{ before, name, after string }{
		{"", "web1", "node_name: web1\n"},
		{"# only a comment", "web1", "# only a comment\nnode_name: web1\n"},
		{"\ufeffsplay: 5m\r\n", "web1", "\ufeffsplay: 5m\r\nnode_name: web1\r\n"},
		{"node_name:\nsplay: 5m\n", "web1", "node_name: web1\nsplay: 5m\n"},
		{"node_name: 'web1' # same", "web1", "node_name: 'web1' # same"},
		{"", "no", "node_name: \"no\"\n"},
		{"", "null", "node_name: \"null\"\n"},
		{"", "007", "node_name: \"007\"\n"},
		{"", "a#\"b", "node_name: \"a#\\\"b\"\n"},
		{"{splay: 5m, node_name: old}\n", "web1", "refused"},
		{"node_name:\n  old\n", "web1", "refused"},
	} {
		file := filepath.Join(t.TempDir(), settingsName)
		if err := os.WriteFile(file, []byte(c.before), 0o600); err != nil {
			t.Fatal(err)
		}
		merged, _, _, err := mergeSettings(file, []Setting{{"node_name", c.name}})
		if err != nil && strings.Contains(err.Error(), "as it is written") {
			merged = []byte("refused")
		}
		if string(merged) != c.after {
			t.Errorf("%q with %s: got %q, %v", c.before, c.name, merged, err)
		}
	}
}
