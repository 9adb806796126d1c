package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentd/agent/fleet"
)

func TestGroupByError(t *testing.T) {
	long := func(name string) string { return fmt.Sprintf("%.512s...", name+" lacks "+strings.Repeat("much ", 200)) }
	for name, c := range map[string]struct{ reasons, want []string }{
		"names and numbers": {
			[]string{"web10|run 4 did not succeed: /srv/web10/a is from run 3", "web2.example.com|run 17 did not succeed: /srv/web2/a is from run 9"},
			[]string{"web2.example.com web10: /srv/NODE/a is from run N"},
		},
		"a name by chance":   {[]string{"db|service[db] is down", "web|service[db] is down"}, []string{"db web: service[db] is down"}},
		"part of a word":     {[]string{"web1|web10 is down", "web2|web20 is down"}, []string{"web1: web10 is down", "web2: web20 is down"}},
		"other exit status":  {[]string{"1.a|status 1", "2.a|status 2", "c|status 2"}, []string{"2.a c: status 2", "1.a: status 1"}},
		"other output":       {[]string{"a|no\nthe command printed:\npid 1", "b|no\nthe command printed:\npid 2"}, []string{"a b: no"}},
		"cut at other words": {[]string{"a|" + long("a"), "longer|" + long("longer")}, []string{"a longer: NODE lacks much much much much"}},
	} {
		nodes := []*fleet.Node{{Name: "well", Status: fleet.Status{Health: fleet.Healthy}}}
		for _, text := range c.reasons {
			name, reason, _ := strings.Cut(text, "|")
			nodes = append(nodes, &fleet.Node{Name: name, Status: fleet.Status{Health: fleet.Failed, Reason: reason}})
		}
		var got []string
		for _, g := range groupByError(nodes) {
			got = append(got, fmt.Sprintf("%s: %.30s", strings.Join(g.names(), " "), g.text))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
