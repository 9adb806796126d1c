package builtin

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kernel parses a parameter's value, and shows it in a form of its own. In this file, key is the
// parameter's path below /proc/sys.

// isRangeList reports whether a parameter is a set of numbers, written as "80,8000-8080".
func isRangeList(key string) bool {
	return slices.Contains([]string{
		"net/ipv4/ip_local_reserved_ports", "net/ipv4/ip_local_unbindable_ports", "net/ipv6/icmp/ratemask", "kernel/watchdog_cpumask",
	}, key)
}

// spellSysctl gives a declared value in a form that the kernel takes.
func spellSysctl(key, value string) string {
	if isRangeList(key) {
		return strings.Join(strings.Fields(strings.ReplaceAll(value, ",", " ")), ",")
	}
	value = strings.Join(strings.Fields(value), " ")
	return cmp.Or(map[string]string{"true": "1", "false": "0"}[value], value)
}

// canonicalSysctl gives one form to all the spellings that mean the same to the kernel.
func canonicalSysctl(key, value string) string {
	value = spellSysctl(key, value)
	words := strings.Fields(value)
	switch name := path.Base(key); {
	case isRangeList(key):
		return mergeRanges(value)
	case name == "rps_default_mask" || name == "flow_limit_cpu_bitmap":
		return cmp.Or(strings.TrimLeft(strings.Join(hexWords(value), ""), "0"), "0")
	case name == "tcp_fastopen_key":
		parts := hexWords(strings.ReplaceAll(value, "-", ","))
		if len(parts) == 8 {
			// The second key is the backup.
			return strings.Join(parts[:4], "-") + "," + strings.Join(parts[4:], "-")
		}
		return strings.Join(parts, "-")
	case name == "stable_secret":
		if address, err := netip.ParseAddr(value); err == nil {
			return address.StringExpanded()
		}
	case name == "tcp_allowed_congestion_control" || name == "actions_logged":
		slices.Sort(words)
	case name == "hostname" || name == "domainname" || name == "core_pattern":
	default:
		for i, word := range words {
			words[i] = decimal(word)
		}
	}
	return strings.Join(words, " ")
}

// decimal respells a number that is written in hex or octal. Any other word stays as it is.
func decimal(word string) string {
	digits, base := strings.TrimPrefix(strings.ToLower(word), "-"), 10
	if hex, is := strings.CutPrefix(digits, "0x"); is {
		digits, base = hex, 16
	} else if strings.HasPrefix(digits, "0") {
		base = 8
	}
	number, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return word
	} else if word[0] == '-' && number != 0 {
		return "-" + strconv.FormatUint(number, 10)
	}
	return strconv.FormatUint(number, 10)
}

// hexWords splits hex at its commas, and gives each part all eight digits of a 32-bit word.
func hexWords(value string) (words []string) {
	for word := range strings.SplitSeq(strings.ToLower(value), ",") {
		words = append(words, fmt.Sprintf("%08s", word))
	}
	return words
}

// mergeRanges sorts a list of numbers and ranges, and joins those that touch. It leaves alone a list
// that it cannot read, for the kernel to refuse.
func mergeRanges(list string) string {
	var ranges [][2]int
	for item := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(item, "-")
		first, err1 := strconv.Atoi(decimal(from))
		last, err2 := strconv.Atoi(decimal(cmp.Or(to, from)))
		if err1 != nil || err2 != nil || last < first {
			return list
		}
		ranges = append(ranges, [2]int{first, last})
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var items []string
	for i := 0; i < len(ranges); {
		first, last := ranges[i][0], ranges[i][1]
		for i++; i < len(ranges) && ranges[i][0] <= last+1; i++ {
			last = max(last, ranges[i][1])
		}
		if items = append(items, strconv.Itoa(first)); last > first {
			items[len(items)-1] += "-" + strconv.Itoa(last)
		}
	}
	return strings.Join(items, ",")
}

// sysctlHolds reports whether found is what the kernel shows once want is set. Both are canonical.
func sysctlHolds(key, found, want string, tick time.Duration) bool {
	// Of a row of numbers, such as kernel.printk, one may set only the first few.
	if strings.HasPrefix(found, want+" ") && strings.Trim(found, "-0123456789 ") == "" {
		return true
	}
	has, err1 := strconv.Atoi(found)
	wanted, err2 := strconv.Atoi(want)
	return found == want || err1 == nil && err2 == nil && wanted > 0 && isRoundedToTick(key, has, wanted, tick)
}

// isRoundedToTick reports whether has is what becomes of wanted in a parameter that the kernel keeps in
// ticks of its clock. It rounds milliseconds up, and hundredths of a second down.
func isRoundedToTick(key string, has, wanted int, tick time.Duration) bool {
	endsIn := func(suffixes ...string) bool {
		return strings.HasPrefix(key, "net/") && slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	}
	const hundredth = 10 * time.Millisecond
	if endsIn("/anycast_delay", "/locktime", "/proxy_delay", "/retrans_time") {
		return has == int((time.Duration(wanted)*hundredth).Truncate(tick)/hundredth)
	}
	return endsIn("_ms", "ratelimit", "_report_interval") && has > wanted && has-wanted <= int((tick-1)/time.Millisecond)
}
