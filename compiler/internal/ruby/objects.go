package ruby

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var objectFunctions = map[string]function{
	"version": {1, 1, newVersion},
	"ipaddr":  {1, 1, func(c *call) any { return c.address(c.args[0]) }},
	"uri":     {1, 1, newURI},
	// These read what getent and stat print.
	"passwd": {1, 1, func(c *call) any {
		return c.record("Etc::Passwd", "name", "passwd", "uid", "gid", "gecos", "dir", "shell")
	}},
	"group":      {1, 1, func(c *call) any { return c.record("Etc::Group", "name", "passwd", "gid") }},
	"stat":       {1, 1, func(c *call) any { return c.record("File::Stat", "uid", "gid", "size") }},
	"not_symbol": {2, 2, notSymbol},
	"send":       {2, 3, func(c *call) any { return as[instance](c, c.args[0]).send(c, c.string(1)) }},
}

// notSymbol passes a value on, unless it is a string that a custom resource would take for one of its symbols.
func notSymbol(c *call) any {
	if text, ok := c.args[0].(string); ok && slices.Contains(c.items(c.args[1]), any(text)) {
		c.fail("the resource would take the string %q for the symbol :%s; give the two different names", text, text)
	}
	return c.args[0]
}

// delegate gives the instance variable to which an object of a library's class hands on a method, such as to_s.
func delegate(v any, method string) (any, bool) {
	fields, ok := v.(Map)
	if !ok {
		return nil, false
	}
	key, _ := fields.Get("#" + method)
	name, ok := key.(string)
	if !ok {
		return nil, false
	}
	field, _ := fields.Get(name)
	return field, true
}

// instance is an Object whose methods are called by name. An argument is the call's third.
type instance interface {
	Object
	send(c *call, method string) any
}

// ordered is an Object that can be compared with another of its class.
type ordered interface {
	Object
	compare(c *call, other any) int
}

// record is an instance whose methods only read fields.
type record struct {
	// source is the text from which it was read.
	class, source string
	fields        map[string]any
}

func (r *record) Class() string { return r.class }

func (r *record) send(c *call, method string) any {
	field, found := r.fields[method]
	if !found {
		c.fail("%s has no method %s here", r.class, method)
	}
	return field
}

// record reads a line of fields between colons.
func (c *call) record(class string, names ...string) *record {
	r, texts := &record{class, c.string(0), map[string]any{}}, strings.Split(strings.TrimSuffix(c.string(0), "\n"), ":")
	for i, name := range names[:min(len(names), len(texts))] {
		r.fields[name] = texts[i]
		if n, err := strconv.ParseInt(texts[i], 10, 64); err == nil && (name == "uid" || name == "gid" || name == "size") {
			r.fields[name] = n
		}
	}
	return r
}

var (
	uriParts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:([a-zA-Z][-+.a-zA-Z0-9]*)://(?:([^/?#@]*)@)?(\[[0-9a-fA-F:.]+\]|[^/?#:@\[\]]+)(?::(\d{1,9}))?)(/[^?#]*)?(\?[^#']*)?(#.*)?$`)
	})
	uriText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[-\w.~!$&'()*+,;=:@/?#\[\]]|%[0-9a-fA-F]{2})*$`)
	})
	defaultPorts = map[string]any{"http": int64(80), "https": int64(443), "ldap": int64(389), "ldaps": int64(636)}
)

func newURI(c *call) any {
	parts := uriParts().FindStringSubmatch(c.string(0))
	// Ruby has further rules for these schemes, which also differ between its versions.
	if parts == nil || !uriText().MatchString(parts[0]) || slices.Contains([]string{"ftp", "file", "mailto", "ws", "wss"}, strings.ToLower(parts[1])) {
		c.fail("the text is not a URL of the form https://host/path; take it apart with a regular expression")
	}
	scheme := strings.ToLower(parts[1])
	port, text := defaultPorts[scheme], scheme+"://"
	user, password, hasPassword := strings.Cut(parts[2], ":")
	if parts[2] != "" {
		text += parts[2] + "@"
	}
	text += parts[3]
	if given, err := strconv.ParseInt(parts[4], 10, 64); err == nil && port != given {
		port, text = given, text+":"+strconv.FormatInt(given, 10)
	}
	return &record{"URI", parts[0], map[string]any{
		"to_s": text + parts[5] + parts[6] + parts[7], "scheme": scheme, "host": parts[3], "hostname": strings.Trim(parts[3], "[]"), "port": port, "path": parts[5],
		"user": pick(parts[2] != "", user, nil), "password": pick(hasPassword, password, nil),
		"query": pick(parts[6] != "", strings.TrimPrefix(parts[6], "?"), nil), "fragment": pick(parts[7] != "", strings.TrimPrefix(parts[7], "#"), nil),
	}}
}

// version is a Gem::Version. Each segment is an int64 or a string.
type version struct {
	record
	segments []any
}

var (
	versionText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d+(\.[0-9a-zA-Z]+)*(-[-0-9A-Za-z]+(\.[-0-9A-Za-z]+)*)?$`)
	})
	versionSegment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+|[a-zA-Z]+`) })
)

func newVersion(c *call) any {
	text := cmp.Or(strings.Trim(c.show(c.args[0]), spaces), "0")
	if c.step(len(text)); !versionText().MatchString(text) {
		c.fail("%q is not a version", text)
	}
	text = strings.ReplaceAll(text, "-", ".pre.")
	v, early := &version{}, false
	for _, segment := range versionSegment().FindAllString(text, -1) {
		if segment[0] <= '9' {
			v.segments = append(v.segments, toInteger(&call{name: c.name, args: []any{segment}, charge: c.charge}))
			continue
		}
		// 1.0.a is the same as 1.a.
		for !early && len(v.segments) > 0 && v.segments[len(v.segments)-1] == int64(0) {
			v.segments = v.segments[:len(v.segments)-1]
		}
		v.segments, early = append(v.segments, segment), true
	}
	v.record = record{"Gem::Version", c.show(c.args[0]), map[string]any{"to_s": text, "prerelease?": early}}
	return v
}

func (v *version) compare(c *call, other any) int {
	length := max(len(v.segments), len(as[*version](c, other).segments))
	ours, theirs := spread(&Array{v.segments}, length), spread(&Array{as[*version](c, other).segments}, length)
	return slices.CompareFunc(ours, theirs, func(a, b any) int {
		a, b = cmp.Or[any](a, int64(0)), cmp.Or[any](b, int64(0))
		// A word comes before any number.
		if order := cmp.Compare(class(b), class(a)); order != 0 {
			return order
		}
		return c.compare(a, b, 0)
	})
}

// address is an IPAddr, which keeps none of the bits past its prefix.
type address struct{ netip.Prefix }

func (*address) Class() string { return "IPAddr" }

func (c *call) address(v any) *address {
	if a, ok := v.(*address); ok {
		return a
	}
	text, mask, masked := strings.Cut(as[string](c, v), "/")
	host, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil || host.Zone() != "" {
		c.fail("%q is not an IP address without a zone", v)
	}
	a := &address{netip.PrefixFrom(host, host.BitLen())}
	if masked {
		return a.mask(c, mask)
	}
	return a
}

func (a *address) mask(c *call, text string) *address {
	length, err := strconv.Atoi(text)
	if netmask, bad := netip.ParseAddr(text); bad == nil && netmask.Is4() && a.Addr().Is4() {
		n := binary.BigEndian.Uint32(netmask.AsSlice())
		if bits.LeadingZeros32(^n) == bits.OnesCount32(n) {
			length, err = bits.OnesCount32(n), nil
		}
	}
	network, bad := a.Addr().Prefix(length)
	if err != nil || bad != nil {
		c.fail("%q is not a prefix length or netmask for %s", text, a.Addr())
	}
	return &address{network}
}

func (a *address) compare(c *call, other any) int { return a.Addr().Compare(c.address(other).Addr()) }

func (a *address) includes(other *address) bool {
	return a.Contains(other.Addr()) && a.Bits() <= other.Bits()
}

func (a *address) send(c *call, method string) any {
	switch host := a.Addr(); {
	case method == "to_s":
		// Ruby writes the end of an address that starts with 96 zero bits as IPv4.
		if b := host.AsSlice(); host.Is6() && !slices.ContainsFunc(b[:12], func(x byte) bool { return x != 0 }) && b[12]|b[13] != 0 {
			return "::" + netip.AddrFrom4([4]byte(b[12:])).String()
		}
		return host.String()
	case method == "ipv4?":
		return host.Is4()
	case method == "ipv6?":
		return host.Is6()
	case method == "netmask" && host.Is4():
		return netip.PrefixFrom(netip.MustParseAddr("255.255.255.255"), a.Bits()).Masked().Addr().String()
	case method == "netmask":
		return netip.PrefixFrom(netip.MustParseAddr("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"), a.Bits()).Masked().Addr().StringExpanded()
	case method == "prefix":
		return a.Bits()
	case method == "private?" && !host.Is4In6():
		return host.IsPrivate()
	case method == "loopback?" && !host.Is4In6():
		return host.IsLoopback()
	case method == "to_i" && host.Is4():
		return int64(binary.BigEndian.Uint32(host.AsSlice()))
	case method == "mask":
		return a.mask(c, c.show(c.optional(2, nil)))
	}
	return c.fail("%s is not supported for the address %s", method, a.Addr())
}
