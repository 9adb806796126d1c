package ansible

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// fqdn is "" where only DNS could tell, which Ansible asks about a name that /etc/hosts lacks.
func (r *reader) fqdn() string {
	name := r.text("fqdn")
	if strings.Contains(name, ".") {
		return name
	}
	for line := range strings.Lines(r.file("/etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(fields[1:], name) {
			if fields[1] == name && !strings.Contains(strings.Join(fields[1:], " "), ".") {
				return name
			}
			break
		}
	}
	return ""
}

func (r *reader) deviceNames() []string { return value.Keys(r.fields("network", "interfaces")) }

func (r *reader) interfaces() any {
	names := []any{}
	for _, name := range r.deviceNames() {
		names = append(names, name)
	}
	return unordered(names)
}

// unordered refuses a list of several items: Ansible has them in the order of /sys/class/net, which the facts do not keep.
func unordered(items []any) any {
	if len(items) > 1 {
		return nil
	}
	return items
}

// addresses lists a device's addresses of one family.
func (r *reader) addresses(device, family string) []string {
	return slices.DeleteFunc(value.Keys(r.fields("network", "interfaces", device, "addresses")), func(address string) bool {
		return r.text("network", "interfaces", device, "addresses", address, "family") != family
	})
}

func (r *reader) allAddresses(family string) any {
	all := []any{}
	for _, device := range r.deviceNames() {
		for _, address := range r.addresses(device, family) {
			if !strings.HasPrefix(address, "127.") && address != "::1" {
				all = append(all, address)
			}
		}
	}
	return unordered(all)
}

// link has what a device shares with the default route through it.
func (r *reader) link(device string) map[string]any {
	fields := map[string]any{"macaddress": nil, "mtu": nil, "type": nil}
	if macs := r.addresses(device, "lladdr"); len(macs) == 1 {
		fields["macaddress"] = strings.ToLower(macs[0])
	}
	if mtu, err := strconv.ParseInt(r.text("network", "interfaces", device, "mtu"), 10, 64); err == nil {
		fields["mtu"] = mtu
	}
	return fields
}

func (r *reader) ipv4(device, address string) map[string]any {
	about := r.fields("network", "interfaces", device, "addresses", address)
	fields := map[string]any{"address": nil, "netmask": about["netmask"], "prefix": about["prefixlen"], "network": nil, "broadcast": nil}
	length, _ := about["prefixlen"].(string)
	if prefix, err := netip.ParsePrefix(address + "/" + length); err == nil {
		fields["address"], fields["network"] = address, prefix.Masked().Addr().String()
	}
	return fields
}

func (r *reader) defaultIPv4() any {
	device := r.text("network", "default_interface")
	if device == "" {
		return map[string]any{}
	}
	fields := r.ipv4(device, r.text("ipaddress"))
	maps.Copy(fields, r.link(device))
	fields["interface"], fields["alias"], fields["gateway"] = device, nil, r.get("network", "default_gateway")
	if fields["gateway"] == "0.0.0.0" {
		delete(fields, "gateway")
	}
	return partial{"default_ipv4", fields}
}

func (r *reader) defaultIPv6() any {
	device := r.text("network", "default_inet6_interface")
	if device == "" {
		return map[string]any{}
	}
	fields := r.link(device)
	maps.Copy(fields, map[string]any{"interface": device, "gateway": r.get("network", "default_inet6_gateway"), "address": nil, "prefix": nil, "scope": nil})
	// Among several addresses the kernel chooses, by rules that the facts do not show.
	global := slices.DeleteFunc(r.addresses(device, "inet6"), func(address string) bool { return strings.HasPrefix(address, "fe80:") })
	if len(global) == 1 {
		fields["address"], fields["scope"] = global[0], "global"
		fields["prefix"] = r.get("network", "interfaces", device, "addresses", global[0], "prefixlen")
	}
	if fields["gateway"] == "::" {
		delete(fields, "gateway")
	}
	return partial{"default_ipv6", fields}
}

// device is the fact for one interface, such as ansible_eth0.
func (r *reader) device(name string) (v any, found bool) {
	for _, device := range r.deviceNames() {
		if strings.NewReplacer("-", "_", ":", "_").Replace(device) != name {
			continue
		}
		fields := r.link(device)
		for _, key := range strings.Fields(`active features hw_timestamp_filters module pciid phc_index promisc speed timestamping
			slaves interfaces id stp mode miimon lacp_rate primary all_slaves_active perm_macaddress`) {
			fields[key] = nil
		}
		fields["device"] = device
		if addresses := r.addresses(device, "inet"); len(addresses) == 1 {
			fields["ipv4"] = partial{name + ".ipv4", r.ipv4(device, addresses[0])}
		} else if len(addresses) > 1 {
			// The facts do not say which is the primary one.
			fields["ipv4"], fields["ipv4_secondaries"] = nil, nil
		}
		if len(r.addresses(device, "inet6")) > 0 {
			fields["ipv6"] = nil
		}
		return partial{name, fields}, true
	}
	// An address with a label such as eth0:1 is a fact of its own, and the node's facts have no labels.
	return nil, slices.ContainsFunc(r.deviceNames(), func(device string) bool {
		return strings.HasPrefix(name, strings.ReplaceAll(device, "-", "_")+"_") && len(r.addresses(device, "inet")) > 1
	})
}
