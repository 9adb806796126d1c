package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"strconv"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// addIPAddr adds the filters of the collection ansible.utils, which ansible.netcommon had before.
func addIPAddr(t py.Table) {
	add := func(signature string, run py.Run) {
		builtin := t.Add(signature, run)
		t["ansible.utils."+builtin.Name], t["ansible.netcommon."+builtin.Name] = builtin, builtin
	}
	add("ipaddr query? version?", func(subject any, a *py.Args) (any, error) { return ipFilter(subject, a, a.Int("version", 0)) })
	add("ipv4 query?", func(subject any, a *py.Args) (any, error) { return ipFilter(subject, a, 4) })
	add("ipv6 query?", func(subject any, a *py.Args) (any, error) { return ipFilter(subject, a, 6) })
	add("ipwrap", ipWrap)
	add("ipsubnet query? index?", onText(ipSubnet))
	add("ipmath amount", onAddress(func(p netip.Prefix, a *py.Args) (any, error) {
		sum := addressOf(plus(numberOf(p.Addr()), int64(a.Int("amount", 0))), p.Addr().BitLen())
		if !sum.IsValid() {
			return nil, errors.New("the result is outside the range of addresses")
		}
		return addressText(sum), nil
	}))
	add("nthhost query", onText(nthHost))
	add("network_in_network test", onAddress(func(p netip.Prefix, a *py.Args) (any, error) {
		other, err := parseAddress(a.Value("test"))
		if err == nil && (p.Bits() == p.Addr().BitLen()-1 || other.Bits() == other.Addr().BitLen()-1) {
			err = errors.New("a network of two addresses is not supported; use ip_contains")
		}
		if err == nil && p.Addr().Is4() != other.Addr().Is4() {
			err = errors.New("one is IPv4 and the other IPv6; select one version with ipv4 or ipv6, or use ip_contains")
		}
		return holds(p, other), err
	}))
}

// networkIn reads a string or a number. No other value is an address.
func networkIn(v any, version int) (network, bool) {
	text, _ := py.Text(v)
	if number, ok := v.(int64); ok && number != 0 {
		text = strconv.FormatInt(number, 10)
	}
	return readNetwork(text, version)
}

func ipFilter(subject any, a *py.Args, version int) (any, error) {
	_, isText := py.Text(subject)
	if _, isInt := py.Int(subject); !isText && !isInt && !py.IsList(subject) {
		return nil, py.Mismatch("a string, an int or a list", subject)
	}
	query, err := findIPQuery(a.Str("query", ""))
	if err != nil {
		return nil, err
	}
	return askEach(subject, query, version, a.Meter.Walk())
}

// askEach leaves out the items of a list that have no answer.
func askEach(v any, query ipQuery, version int, walk *py.Walk) (any, error) {
	if !py.IsList(v) {
		n, ok := networkIn(v, version)
		if !ok || version != 0 && ipVersion(n.Prefix) != int64(version) {
			return false, py.Defined(v)
		}
		return query(n)
	}
	items, err := py.Items(v)
	defer walk.Leave()
	err = cmp.Or(err, walk.Enter(len(items)))
	var kept []any
	for i := 0; i < len(items) && err == nil; i++ {
		var answer any
		answer, err = askEach(items[i], query, version, walk)
		if truth, _ := py.Truth(answer); truth {
			kept = append(kept, answer)
		}
	}
	return list(kept, err)
}

// findIPQuery takes a name, the index of an address, or a network that the address must be in.
func findIPQuery(text string) (ipQuery, error) {
	if query := ipQueries()[text]; query != nil {
		return query, nil
	}
	if index, err := strconv.ParseInt(text, 10, 64); err == nil {
		return func(n network) (any, error) {
			if n.hostBits() == 0 {
				return n.asWritten(), nil
			}
			if address, ok := n.nth(index); ok {
				return prefixText(netip.PrefixFrom(address, n.Bits())), nil
			}
			return false, nil
		}, nil
	}
	if outer, ok := readNetwork(text, 0); ok && !isNumeral(text) {
		return func(n network) (any, error) { return onlyIf(holds(outer.Prefix, n.Prefix), n.given), nil }, nil
	}
	return nil, fmt.Errorf("the query %.100q is not supported%s", text, diag.SuggestOrList(text, value.Keys(ipQueries())[1:]))
}

func ipWrap(subject any, _ *py.Args) (any, error) {
	if py.IsList(subject) {
		items, err := py.Items(subject)
		if err != nil {
			return nil, err
		}
		return list(py.Map(items, func(item any) (any, error) {
			if py.IsList(item) {
				return nil, py.Mismatch("a flat list", item)
			}
			if n, ok := networkIn(item, 0); ok {
				return n.wrapped(), nil
			}
			return item, py.Defined(item)
		}))
	}
	if _, isText := py.Text(subject); !isText && !is[bool](subject) {
		return nil, py.Mismatch("a string or a list", subject)
	}
	n, ok := networkIn(subject, 0)
	if !ok {
		return subject, nil
	}
	n.given = fmt.Sprint(n.asWritten())
	return n.wrapped(), nil
}

func nthHost(text string, a *py.Args) (any, error) {
	n, ok := readNetwork(text, 0)
	index, err := parseInt(a.Str("query", ""), 10)
	if err != nil {
		return nil, py.Mismatch("an int as the index", a.Value("query"))
	}
	if !ok {
		return false, nil
	}
	address, ok := n.nth(index)
	switch {
	case ok:
		return addressText(address), nil
	case index < 0:
		return nil, fmt.Errorf("%s has no address with the index %d", n.cidr(), index)
	}
	return false, nil
}

func ipSubnet(text string, a *py.Args) (any, error) {
	n, ok := readNetwork(text, 0)
	if !ok {
		return false, nil
	}
	n.Prefix = n.Masked()
	query := a.Str("query", "")
	if query == "" {
		return n.cidr(), nil
	}
	if !isNumeral(query) {
		outer, ok := readNetwork(query, 0)
		if !ok || !holds(outer.Prefix, n.Prefix) {
			return nil, fmt.Errorf("%s is not in the network %.100q", n.cidr(), query)
		}
		offset := new(big.Int).Sub(n.first(), outer.first())
		return plus(offset.Rsh(offset, uint(n.hostBits())), 1).String(), nil
	}
	bits, err := strconv.Atoi(query)
	if err != nil || bits > n.width() {
		return false, err
	}
	_, hasIndex := a.Given("index")
	index, err := parseInt(a.Str("index", "0"), 10)
	switch {
	case err != nil:
		return nil, py.Mismatch("an int as index", a.Value("index"))
	case n.hostBits() == 0:
		return supernet(n, bits, int(index))
	case bits < n.Bits():
		return nil, fmt.Errorf("%s is smaller than a /%d; give a longer prefix", n.cidr(), bits)
	case !hasIndex:
		return twoTo(bits - n.Bits()).String(), nil
	}
	offset := new(big.Int).Lsh(big.NewInt(index), uint(n.width()-bits))
	if index < 0 {
		offset.Add(offset, n.size())
	}
	if start := addressOf(offset.Add(offset, n.first()), n.width()); n.Contains(start) {
		return prefixText(netip.PrefixFrom(start, bits)), nil
	}
	return false, nil
}

// supernet picks one of the networks that hold an address, of which the first has the given prefix length.
func supernet(n network, bits, index int) (any, error) {
	count := n.width() - bits
	switch {
	case index > (n.width()+1)/2 || index < -count:
		return false, nil
	case index >= count:
		return nil, fmt.Errorf("%s is in %d networks from /%d on, so none has the index %d", n.host(), count, bits, index)
	case index < 0:
		index += count
	}
	return prefixText(netip.PrefixFrom(n.Addr(), bits+index).Masked()), nil
}
