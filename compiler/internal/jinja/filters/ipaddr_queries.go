package filters

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"sync"
)

const (
	linkLocalRanges = "169.254.0.0/16 fe80::/10"
	loopbackRanges  = "127.0.0.0/8 ::1/128"
	multicastRanges = "224.0.0.0/4 ff00::/8"
	privateRanges   = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 239.0.0.0/8 fc00::/7 fec0::/10 " + linkLocalRanges
)

// An ipQuery answers ipaddr(name). Where there is no answer, some give none and some false, as in Ansible.
type ipQuery func(network) (any, error)

func onlyIf(condition bool, v any) any {
	if condition {
		return v
	}
	return nil
}

var ipQueries = sync.OnceValue(func() map[string]ipQuery {
	queries := map[string]ipQuery{
		"size": func(n network) (any, error) { return smallInt(n.size()) },
		"size_usable": func(n network) (any, error) {
			if n.hostBits() < 2 {
				return int64(2 * n.hostBits()), nil
			}
			return smallInt(plus(n.size(), -2))
		},
		"int": func(n network) (any, error) {
			if n.hasPrefix {
				return fmt.Sprintf("%s/%d", numberOf(n.Addr()), n.Bits()), nil
			}
			return smallInt(numberOf(n.Addr()))
		},
		"first_usable":    onUsable(func(_ network, first, _ *big.Int) any { return numberText(first) }),
		"last_usable":     onUsable(func(_ network, _, last *big.Int) any { return numberText(last) }),
		"range_usable":    onUsable(func(_ network, first, last *big.Int) any { return numberText(first) + "-" + numberText(last) }),
		"next_usable":     neighbour(1),
		"previous_usable": neighbour(-1),
		"peer":            peer,
	}
	for name, query := range plainIPQueries() {
		queries[name] = func(n network) (any, error) { return query(n), nil }
	}
	for alias, name := range map[string]string{
		"ip": "address", "gateway": "host/prefix", "gw": "host/prefix", "hostnet": "host/prefix", "router": "host/prefix",
		"address/prefix": "host/prefix", "lo": "loopback", "network_id": "network", "network/prefix": "subnet",
		"v4": "ipv4", "v6": "ipv6", "wildcard": "hostmask",
	} {
		queries[alias] = queries[name]
	}
	return queries
})

func plainIPQueries() map[string]func(network) any {
	isHost := func(n network) bool { return n.hostBits() == 1 || !n.isFirst() }
	return map[string]func(network) any{
		"":          network.asWritten,
		"address":   func(n network) any { return onlyIf(n.hostBits() < 2 || !n.isFirst() || n.Addr().Is6(), n.host()) },
		"bool":      func(network) any { return true },
		"broadcast": func(n network) any { return onlyIf(n.hostBits() > 1, addressText(addressOf(n.last(), n.width()))) },
		"cidr":      func(n network) any { return n.cidr() },
		"host": func(n network) any {
			return onlyIf(n.hostBits() == 0 || !n.isFirst() || n.Bits() == 31 && n.Addr().Is4(), n.cidr())
		},
		"host/prefix":      hostAndPrefix,
		"hostmask":         func(n network) any { return n.hostmask() },
		"ip/prefix":        func(n network) any { return onlyIf(isHost(n), n.cidr()) },
		"ip_netmask":       func(n network) any { return onlyIf(isHost(n), n.host()+" "+n.netmask()) },
		"ipv4":             asIPv4,
		"ipv6":             asIPv6,
		"link-local":       func(n network) any { return onlyIf(n.alone().within(linkLocalRanges), n.given) },
		"loopback":         func(n network) any { return onlyIf(n.alone().within(loopbackRanges), n.given) },
		"multicast":        func(n network) any { return onlyIf(n.within(multicastRanges), n.given) },
		"net":              func(n network) any { return onlyIf(n.hostBits() > 0 && n.isFirst(), n.cidr()) },
		"netmask":          func(n network) any { return n.netmask() },
		"network":          func(n network) any { return n.base() },
		"network_netmask":  func(n network) any { return n.base() + " " + n.netmask() },
		"network_wildcard": func(n network) any { return n.base() + " " + n.hostmask() },
		"prefix":           func(n network) any { return int64(n.Bits()) },
		"private":          func(n network) any { return onlyIf(n.within(privateRanges), n.given) },
		"public": func(n network) any {
			return onlyIf(!n.alone().within(multicastRanges+" "+privateRanges+" "+loopbackRanges) && maskLength(n.Addr()) < 0, n.given)
		},
		"revdns": func(n network) any { return fmt.Sprint(reverseName(n.Prefix), ".") },
		"subnet": func(n network) any { return prefixText(n.Masked()) },
		"type": func(n network) any {
			if n.isNetwork() {
				return "network"
			}
			return "address"
		},
		"unicast": func(n network) any { return onlyIf(!n.within(multicastRanges), n.given) },
		"version": func(n network) any { return ipVersion(n.Prefix) },
		"wrap":    network.wrapped,
	}
}

func (n network) isNetwork() bool { return n.hostBits() > 0 && n.isFirst() }

func (n network) asWritten() any {
	if n.hasPrefix {
		return n.cidr()
	}
	return n.host()
}

func (n network) wrapped() any {
	switch {
	case n.Addr().Is4():
		return n.given
	case n.hasPrefix:
		return "[" + n.host() + "]/" + strconv.Itoa(n.Bits())
	}
	return "[" + n.host() + "]"
}

func hostAndPrefix(n network) any {
	if n.hostBits() > 1 && (n.isFirst() || numberOf(n.Addr()).Cmp(n.last()) == 0) {
		return false
	}
	return n.cidr()
}

func asIPv4(n network) any {
	number := numberOf(n.Addr().Unmap())
	switch {
	case n.Addr().Is4():
		return n.given
	case number.BitLen() > 32 || n.Bits() < 96:
		return false
	}
	return numberText(number) + "/" + strconv.Itoa(n.Bits()-96)
}

func asIPv6(n network) any {
	if n.Addr().Is6() {
		return n.given
	}
	return "::ffff:" + n.host() + "/" + strconv.Itoa(n.Bits()+96)
}

var errNoPrefix = errors.New("this query needs a network; give the address a prefix length, as in 10.0.0.5/24")

func onUsable(answer func(n network, first, last *big.Int) any) ipQuery {
	return func(n network) (any, error) {
		if !n.hasPrefix {
			return nil, errNoPrefix
		}
		if n.hostBits() == 0 {
			return nil, nil
		}
		first, last := n.usable()
		return answer(n, first, last), nil
	}
}

func neighbour(step int64) ipQuery {
	return onUsable(func(n network, first, last *big.Int) any {
		next := plus(numberOf(n.Addr()), step)
		return onlyIf(next.Cmp(first) >= 0 && next.Cmp(last) <= 0, numberText(next))
	})
}

func peer(n network) (any, error) {
	number := numberOf(n.Addr())
	if n.hostBits() == 1 || n.hostBits() == 2 && number.Bit(0) != number.Bit(1) {
		return numberText(number.Xor(number, plus(n.size(), -1))), nil
	}
	return nil, fmt.Errorf("%s has no peer; only the two hosts of a point-to-point network, such as a /30 or /31, have one", n.cidr())
}
