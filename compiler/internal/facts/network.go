package facts

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const ethernetAddressSize = 6

type networkInterface struct {
	name      string
	mac       net.HardwareAddr
	mtu       int
	flags     net.Flags
	addresses []netip.Prefix
}

func (p *probe) interfaces() []networkInterface {
	all, err := p.system.Interfaces()
	p.fail(err)
	interfaces := make([]networkInterface, len(all))
	for i, device := range all {
		interfaces[i] = networkInterface{name: device.Name, mac: device.HardwareAddr, mtu: device.MTU, flags: device.Flags}
		addresses, err := p.system.Addresses(device)
		p.fail(err)
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				interfaces[i].addresses = append(interfaces[i].addresses, prefix)
			}
		}
	}
	return interfaces
}

// route is a default route. Its gateway is unspecified on a point-to-point link.
type route struct {
	device  string
	gateway netip.Addr
}

const (
	routeUp     = 0x1
	routeReject = 0x200
)

// routeColumns says where a table under /proc/net keeps each part of a route.
type routeColumns struct{ device, destination, mask, gateway, metric, flags, metricBase int }

func (p *probe) defaultRoute4() route {
	return defaultRoute(p.read("/proc/net/route"), routeColumns{device: 0, destination: 1, gateway: 2, flags: 3, metric: 6, mask: 7, metricBase: 10})
}

func (p *probe) defaultRoute6() route {
	return defaultRoute(p.read("/proc/net/ipv6_route"), routeColumns{destination: 0, mask: 1, gateway: 4, metric: 5, flags: 8, device: 9, metricBase: 16})
}

// defaultRoute returns the usable default route with the lowest metric.
func defaultRoute(table string, c routeColumns) route {
	var best route
	lowest := int64(math.MaxInt64)
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 10 || strings.Trim(fields[c.destination]+fields[c.mask], "0") != "" {
			continue
		}
		flags, _ := strconv.ParseUint(fields[c.flags], 16, 32)
		metric, _ := strconv.ParseInt(fields[c.metric], c.metricBase, 64)
		if flags&(routeUp|routeReject) != routeUp || fields[c.device] == "*" || metric >= lowest {
			continue
		}
		raw, _ := hex.DecodeString(fields[c.gateway])
		if len(raw) == net.IPv4len {
			// The kernel prints an IPv4 address as a number in the host's byte order.
			binary.NativeEndian.PutUint32(raw, binary.BigEndian.Uint32(raw))
		}
		gateway, _ := netip.AddrFromSlice(raw)
		best, lowest = route{fields[c.device], gateway}, metric
	}
	return best
}

func (p *probe) network() any {
	interfaces := map[string]any{}
	for _, device := range p.interfaces() {
		interfaces[device.name] = device.describe()
	}
	network := map[string]any{"interfaces": interfaces}
	for prefix, r := range map[string]route{"default_": p.defaultRoute4(), "default_inet6_": p.defaultRoute6()} {
		if r.device != "" {
			network[prefix+"interface"], network[prefix+"gateway"] = r.device, r.gateway.String()
		}
	}
	return network
}

func (device networkInterface) describe() map[string]any {
	addresses := map[string]any{}
	if len(device.mac) > 0 {
		addresses[strings.ToUpper(device.mac.String())] = map[string]any{"family": "lladdr"}
	}
	for _, prefix := range device.addresses {
		address := map[string]any{"family": "inet6", "prefixlen": strconv.Itoa(prefix.Bits()), "scope": scope(prefix.Addr())}
		if prefix.Addr().Is4() {
			address["family"], address["netmask"] = "inet", net.IP(net.CIDRMask(prefix.Bits(), 32)).String()
		}
		addresses[prefix.Addr().String()] = address
	}
	state, flags := "down", []string{}
	if device.flags&net.FlagRunning != 0 {
		state = "up"
	}
	if device.flags != 0 {
		flags = strings.Split(strings.ToUpper(device.flags.String()), "|")
	}
	described := map[string]any{"addresses": addresses, "mtu": strconv.Itoa(device.mtu), "state": state, "flags": list(flags)}
	if device.flags&net.FlagLoopback != 0 {
		described["encapsulation"] = "Loopback"
	} else if len(device.mac) == ethernetAddressSize {
		described["encapsulation"] = "Ethernet"
	}
	return described
}

func scope(address netip.Addr) string {
	switch {
	case address.IsLoopback():
		return "Node"
	case address.IsLinkLocalUnicast():
		return "Link"
	}
	return "Global"
}

// ipaddress is the IPv4 address that traffic most likely leaves from: one of the widest scope, on the
// default route's interface, in its gateway's subnet.
func (p *probe) ipaddress() any {
	r := p.defaultRoute4()
	var best any
	bestRank := -1
	for _, device := range p.interfaces() {
		for _, prefix := range device.addresses {
			if !prefix.Addr().Is4() || device.flags&net.FlagUp == 0 {
				continue
			}
			rank := 3 * slices.Index([]string{"Node", "Link", "Global"}, scope(prefix.Addr()))
			if device.name == r.device {
				rank++
				if prefix.Contains(r.gateway) {
					rank++
				}
			}
			if rank > bestRank {
				best, bestRank = prefix.Addr().String(), rank
			}
		}
	}
	return best
}
