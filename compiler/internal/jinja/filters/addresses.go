package filters

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

// Each takes an IP address, with or without a prefix length. Scripts have them as the address module.
func addAddresses(t py.Table) {
	t.Add("ip_valid", func(subject any, _ *py.Args) (any, error) {
		_, err := parseAddress(subject)
		return err == nil, nil
	})
	for name, part := range map[string]func(netip.Prefix) any{
		"ip_host":    func(p netip.Prefix) any { return p.Addr().String() },
		"ip_prefix":  func(p netip.Prefix) any { return int64(p.Bits()) },
		"ip_network": func(p netip.Prefix) any { return p.Masked().Addr().String() },
		"ip_subnet":  func(p netip.Prefix) any { return p.Masked().String() },
		"ip_private": func(p netip.Prefix) any { return p.Addr().Unmap().IsPrivate() },
		"ip_version": ipVersion,
		"ip_netmask": netmask,
		"ip_reverse": reverseName,
	} {
		t.Add(name, onAddress(func(p netip.Prefix, _ *py.Args) (any, error) { return part(p), nil }))
	}
	t.Add("ip_broadcast", onAddress(func(p netip.Prefix, _ *py.Args) (any, error) { return nthAddress(p, -1) }))
	t.Add("ip_nth index", onAddress(func(p netip.Prefix, a *py.Args) (any, error) { return nthAddress(p, a.Int("index", 0)) }))
	t.Add("ip_contains other", onAddress(func(p netip.Prefix, a *py.Args) (any, error) {
		other, err := parseAddress(a.Value("other"))
		return other.Bits() >= p.Bits() && p.Contains(other.Addr()), err
	}))
}

func onAddress(run func(netip.Prefix, *py.Args) (any, error)) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		p, err := parseAddress(subject)
		if err != nil {
			return nil, err
		}
		return run(p, a)
	}
}

// parseAddress reads 10.0.0.5, 10.0.0.5/24 or 10.0.0.5/255.255.255.0, and keeps the host's part.
func parseAddress(v any) (netip.Prefix, error) {
	text, ok := py.Text(v)
	if !ok {
		return netip.Prefix{}, py.Mismatch("an IP address as a string", v)
	}
	host, length, hasLength := strings.Cut(text, "/")
	if address, err := netip.ParseAddr(host); err == nil && !hasLength {
		length = strconv.Itoa(address.BitLen())
	} else if mask, err := netip.ParseAddr(length); err == nil {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits == address.BitLen() && bits > 0 {
			length = strconv.Itoa(ones)
		}
	}
	p, err := netip.ParsePrefix(host + "/" + length)
	if err != nil {
		return p, fmt.Errorf("%.100q is not an IP address or network; write it as 10.0.0.5, 10.0.0.5/24 or 2001:db8::5/64", text)
	}
	return p, nil
}

func ipVersion(p netip.Prefix) any {
	if p.Addr().Is4() {
		return int64(4)
	}
	return int64(6)
}

func netmask(p netip.Prefix) any {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
	return mask.String()
}

// nthAddress counts from the network's own address, or back from its end if index is negative.
func nthAddress(p netip.Prefix, index int) (any, error) {
	size := new(big.Int).Lsh(big.NewInt(1), uint(p.Addr().BitLen()-p.Bits()))
	offset := big.NewInt(int64(index))
	if index < 0 {
		offset.Add(offset, size)
	}
	if offset.Sign() < 0 || offset.Cmp(size) >= 0 {
		return nil, fmt.Errorf("%s has %s addresses, so none has the index %d", p.Masked(), size, index)
	}
	first := p.Masked().Addr().AsSlice()
	address, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(first)).FillBytes(first))
	return address.String(), nil
}

// reverseName is the name under which DNS has the address's PTR record.
func reverseName(p netip.Prefix) any {
	labels, zone := strings.Split(p.Addr().String(), "."), ".in-addr.arpa"
	if p.Addr().Is6() {
		labels, zone = strings.Split(strings.ReplaceAll(p.Addr().StringExpanded(), ":", ""), ""), ".ip6.arpa"
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone
}
