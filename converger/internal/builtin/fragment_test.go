package builtin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func sudoRules(t *testing.T, given props) *sudoers {
	t.Helper()
	declaration, err := declared{"sudo", "a", given}.declare()
	must(t, err)
	resolved, err := declaration.Resolve()
	must(t, err)
	return resolved.Planner.(*sudo).rules()
}

func TestSudoCommandsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		commands []any
		want     string
	}{
		{[]any{`/bin/a x\,y\:z`, "/bin/b x,y=z"}, `al ALL=(ALL) /bin/a x\,y\:z, /bin/b x\,y\=z`},
		{[]any{"ALL, !/bin/su,/bin/b x"}, "al ALL=(ALL) ALL, !/bin/su, /bin/b x"},
		{[]any{"/bin/a", "(bo) NOPASSWD: /bin/b x, PASSWD: /bin/c", "/bin/d"},
			"al ALL=(ALL) /bin/a\nal ALL=(bo) NOPASSWD: /bin/b x, PASSWD: /bin/c\nal ALL=(ALL) /bin/d"},
		{[]any{"sha256:ab+/=, sha224:cd !/bin/a"}, "al ALL=(ALL) sha256:ab+/=, sha224:cd !/bin/a"},
		{[]any{"/bin/ls [[:alpha:]]*", "/bin/ls ^[[:alpha:]]{1,2}$"}, `al ALL=(ALL) /bin/ls [[\:alpha\:]]*, /bin/ls ^[[:alpha:]]{1,2}$`},
	} {
		rules := sudoRules(t, props{"users": "al", "commands": c.commands})
		if _, got, _ := strings.Cut(rules.String(), "\n"); got != c.want+"\n" || rules.ambiguous != nil {
			t.Errorf("%q: got %q with the ambiguous commands %q, want %q", c.commands, got, rules.ambiguous, c.want)
		}
	}
}

func TestSudoArgumentNeverBecomesACommand(t *testing.T) {
	rules := sudoRules(t, props{"users": "al", "commands": "/bin/echo a, /bin/sh"})
	if !strings.HasSuffix(rules.String(), `/bin/echo a\, /bin/sh`+"\n") || len(rules.ambiguous) != 1 {
		t.Errorf("got %q with the ambiguous commands %q", rules, rules.ambiguous)
	}
}

func TestSudoNamesHaveOneSpelling(t *testing.T) {
	for want, spellings := range map[string][]string{
		`%domain\ users`: {"%domain users", `"%domain users"`, `%"domain users"`, `%domain\ users`, `%domain\x20users`},
		`CORP\\al`:       {`CORP\al`, `CORP\\al`, `"CORP\al"`},
		"ALL,!%guests":   {"ALL, !%guests", "! %guests,ALL"},
	} {
		for _, name := range spellings {
			if got := sudoRules(t, props{"users": name}).String(); !strings.HasSuffix(got, "\n"+want+" ALL=(ALL) ALL\n") {
				t.Errorf("%s: got %q, want a rule for %s", name, got, want)
			}
		}
	}
}

func TestSysctlForms(t *testing.T) {
	for _, c := range []struct {
		key, kernel, declared string
		holds                 bool
	}{
		{"kernel/sysrq", "176\n", "0xB0", true},
		{"kernel/sysrq", "8\n", "010", true},
		{"kernel/sysrq", "10\n", "010", false},
		{"kernel/shmmax", "18446744073709551615\n", "0xffffffffffffffff", true},
		{"kernel/printk", "3\t4\t1\t7\n", "3  4", true},
		{"kernel/printk", "3\t41\t1\t7\n", "3 4", false},
		{"kernel/core_pattern", "|/bin/dump %p\n", "|/bin/dump", false},
		{"kernel/hostname", "7\n", "007", false},
		{"net/ipv4/tcp_fastopen_key", "00000001-00000002-00000003-0000000a\n", "1-2-3-A", true},
		{"net/ipv4/tcp_fastopen_key", "00000001-00000002-00000003-00000004,00000005-00000006-00000007-00000008\n", "1-2-3-4,5-6-7-8", true},
		{"net/ipv6/conf/lo/stable_secret", "0000:0000:0000:0000:0000:0000:0000:0001\n", "::1", true},
		{"vm/swappiness", "12\n", "11", false},
		{"net/core/rps_default_mask", "00000000,0000000f\n", "F", true},
		{"net/core/rps_default_mask", "08\n", "010", false},
		{"net/ipv4/ip_local_reserved_ports", "80,90\n", "80", false},
		{"net/ipv4/ip_local_reserved_ports", "\n", "", true},
		{"net/ipv4/tcp_allowed_congestion_control", "reno cubic\n", "cubic reno", true},
	} {
		if got := sysctlHolds(c.key, canonicalSysctl(c.key, c.kernel), canonicalSysctl(c.key, c.declared), 0); got != c.holds {
			t.Errorf("%s is %q: holds %q = %v", c.key, c.kernel, c.declared, got)
		}
	}
}

// These values were read back from a kernel whose clock ticks 250 times a second.
func TestSysctlRoundedToTick(t *testing.T) {
	for _, c := range []struct {
		name        string
		has, wanted int
		isRounded   bool
	}{
		{"locktime", 32, 33, true}, {"retrans_time", 2, 3, true}, {"locktime", 31, 32, false}, {"ucast_solicit", 2, 3, false},
		{"base_reachable_time_ms", 30004, 30001, true}, {"base_reachable_time_ms", 30004, 30000, false},
	} {
		if got := isRoundedToTick("net/ipv4/neigh/lo/"+c.name, c.has, c.wanted, 4*time.Millisecond); got != c.isRounded {
			t.Errorf("%s is %d: rounded from %d = %v", c.name, c.has, c.wanted, got)
		}
	}
}

// The kernel keeps a list of ranges as a bitmap, so only the set of numbers may matter.
func TestMergeRangesDependsOnlyOnTheSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var ranges, numbers []string
		for range 1 + random.IntN(6) {
			first, length := random.IntN(30), random.IntN(5)
			ranges = append(ranges, fmt.Sprintf("%d-%#x", first, first+length))
			for n := range length + 1 {
				numbers = append(numbers, fmt.Sprint(first+n))
			}
		}
		slices.Reverse(numbers)
		merged := mergeRanges(strings.Join(ranges, ","))
		if other := mergeRanges(strings.Join(numbers, ",")); merged != other || mergeRanges(merged+",40") != merged+",40" {
			t.Fatalf("%v gives %s, but its numbers give %s", ranges, merged, other)
		}
	}
}
