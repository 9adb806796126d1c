package filters

import (
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

// network is an address as Python's netaddr 0.8 sees it. Ansible's ipaddr filters build on that library.
type network struct {
	netip.Prefix
	// given is what a query that only selects gives back.
	given     string
	hasPrefix bool
}

// longestNetwork is beyond any spelling of one, and keeps long texts from being read as numbers.
const longestNetwork = 200

// readNetwork also takes a number for an address, of the given IP version if that is 6.
func readNetwork(text string, version int) (n network, ok bool) {
	if text == "" || len(text) > longestNetwork {
		return n, false
	}
	host, length, hasPrefix := strings.Cut(text, "/")
	if !isNumeral(text) {
		if address, ok := readHost(host); ok {
			bits := address.BitLen()
			if hasPrefix {
				bits = readPrefixLength(length, address)
			}
			if p := netip.PrefixFrom(address, bits); p.IsValid() {
				return network{p, text, hasPrefix}, true
			}
		}
	}
	number, isNumber := new(big.Int).SetString(strings.TrimSpace(host), 10)
	bits, err := parseInt(length, 10)
	if !isNumber || hasPrefix && err != nil || !hasPrefix && !isNumeral(text) {
		return n, false
	}
	for _, width := range []int{32, 128} {
		if !hasPrefix {
			bits = int64(width)
		}
		p := netip.PrefixFrom(addressOf(number, width), int(bits))
		if p.IsValid() && (hasPrefix || version != 6 || width == 128) {
			return network{p, prefixText(p), hasPrefix}, true
		}
	}
	return n, false
}

// readHost fills a short IPv4 address up with zeros, so that 10.1 is 10.1.0.0.
func readHost(text string) (netip.Addr, bool) {
	if strings.Contains(text, ":") {
		address, err := netip.ParseAddr(text)
		return address, err == nil && address.Zone() == ""
	}
	var octets [4]byte
	for i, part := range strings.Split(text, ".") {
		octet, err := parseInt(part, 10)
		if err != nil || i > 3 || octet < 0 || octet > 255 {
			return netip.Addr{}, false
		}
		octets[i] = byte(octet)
	}
	return netip.AddrFrom4(octets), true
}

// readPrefixLength takes a number, a netmask or a hostmask. It gives -1 for anything else.
func readPrefixLength(text string, of netip.Addr) int {
	if bits, err := parseInt(text, 10); err == nil {
		return int(bits)
	}
	if mask, err := netip.ParseAddr(text); err == nil && mask.BitLen() == of.BitLen() {
		return maskLength(mask)
	}
	return -1
}

// maskLength is the prefix length of a netmask or hostmask, or else -1.
func maskLength(mask netip.Addr) int {
	number, width := numberOf(mask), mask.BitLen()
	zeros := int(number.TrailingZeroBits())
	switch {
	case number.Sign() == 0:
		return 0
	case new(big.Int).Add(number, twoTo(zeros)).Cmp(twoTo(width)) == 0:
		return width - zeros
	case plus(number, 1).Cmp(twoTo(number.BitLen())) == 0:
		return width - number.BitLen()
	}
	return -1
}

func twoTo(exponent int) *big.Int          { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }
func plus(n *big.Int, more int64) *big.Int { return new(big.Int).Add(n, big.NewInt(more)) }
func numberOf(a netip.Addr) *big.Int       { return new(big.Int).SetBytes(a.AsSlice()) }

// addressOf gives the zero Addr for a number that does not fit in width bits.
func addressOf(number *big.Int, width int) (address netip.Addr) {
	if number.Sign() >= 0 && number.BitLen() <= width {
		address, _ = netip.AddrFromSlice(number.FillBytes(make([]byte, width/8)))
	}
	return address
}

// addressText follows inet_ntop, which writes ::102:304 as ::1.2.3.4.
func addressText(a netip.Addr) string {
	if bits := numberOf(a).BitLen(); a.Is6() && 16 < bits && bits <= 32 {
		return "::" + addressOf(numberOf(a), 32).String()
	}
	return a.String()
}

// numberText takes a small number for an IPv4 address, as netaddr does when it is not told the version.
func numberText(number *big.Int) string {
	if number.BitLen() <= 32 {
		return addressOf(number, 32).String()
	}
	return addressText(addressOf(number, 128))
}

func prefixText(p netip.Prefix) string {
	return addressText(p.Addr()) + "/" + big.NewInt(int64(p.Bits())).String()
}

func smallInt(number *big.Int) (any, error) {
	if !number.IsInt64() {
		return nil, py.ErrOverflow
	}
	return number.Int64(), nil
}

func (n network) width() int       { return n.Addr().BitLen() }
func (n network) hostBits() int    { return n.width() - n.Bits() }
func (n network) size() *big.Int   { return twoTo(n.hostBits()) }
func (n network) first() *big.Int  { return numberOf(n.Masked().Addr()) }
func (n network) last() *big.Int   { return plus(new(big.Int).Add(n.first(), n.size()), -1) }
func (n network) isFirst() bool    { return n.Prefix == n.Masked() }
func (n network) host() string     { return addressText(n.Addr()) }
func (n network) cidr() string     { return prefixText(n.Prefix) }
func (n network) base() string     { return addressText(n.Masked().Addr()) }
func (n network) hostmask() string { return addressText(addressOf(plus(n.size(), -1), n.width())) }

func (n network) netmask() string {
	return addressText(addressOf(new(big.Int).Sub(twoTo(n.width()), n.size()), n.width()))
}

// nth counts from the network's own address, or back from its end if index is negative.
func (n network) nth(index int64) (netip.Addr, bool) {
	number := plus(n.first(), index)
	if index < 0 {
		number.Add(number, n.size())
	}
	address := addressOf(number, n.width())
	return address, n.Contains(address)
}

// usable gives the first and last address that a host may have.
func (n network) usable() (first, last *big.Int) {
	if n.hostBits() == 1 {
		return n.first(), n.last()
	}
	return plus(n.first(), 1), plus(n.last(), -1)
}

func holds(outer, inner netip.Prefix) bool {
	return inner.Bits() >= outer.Bits() && outer.Contains(inner.Addr())
}

func (n network) within(ranges string) bool {
	return slices.ContainsFunc(strings.Fields(ranges), func(r string) bool { return holds(netip.MustParsePrefix(r), n.Prefix) })
}

// alone is the address without its network.
func (n network) alone() network { return network{Prefix: netip.PrefixFrom(n.Addr(), n.width())} }
