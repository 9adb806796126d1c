package facts

import (
	"cmp"
	"encoding/hex"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler/internal/hostfs"
)

// dmi has the keys that Ohai takes from dmidecode, as far as the kernel offers them.
func (p *probe) dmi() any {
	dmi := map[string]any{}
	for section, files := range map[string]map[string]string{
		"bios": {"vendor": "bios_vendor", "version": "bios_version", "release_date": "bios_date", "bios_revision": "bios_release"},
		"system": {
			"manufacturer": "sys_vendor", "product_name": "product_name", "version": "product_version", "family": "product_family",
			"sku_number": "product_sku", "serial_number": "product_serial", "uuid": "product_uuid",
		},
		"base_board": {
			"manufacturer": "board_vendor", "product_name": "board_name", "version": "board_version",
			"asset_tag": "board_asset_tag", "serial_number": "board_serial",
		},
		"chassis": {"manufacturer": "chassis_vendor", "version": "chassis_version", "asset_tag": "chassis_asset_tag", "serial_number": "chassis_serial"},
	} {
		for key, file := range files {
			files[key] = p.peek("/sys/class/dmi/id/" + file)
		}
		if fields := known(files); len(fields) > 0 {
			dmi[section] = fields
		}
	}
	return dmi
}

// keys reads only the public halves. As in sshd, the first key of a type counts, and the usual files
// count only if the configuration names none.
func (p *probe) keys() any {
	files := p.hostKeyFiles("/etc/ssh/sshd_config", 0)
	if files == nil {
		for _, kind := range []string{"dsa", "rsa", "ecdsa", "ed25519"} {
			files = append(files, "/etc/ssh/ssh_host_"+kind+"_key")
		}
	}
	ssh := map[string]any{}
	for _, file := range slices.Backward(files) {
		// With a key in an agent, HostKey names the public half itself.
		fields := strings.Fields(p.peek(strings.TrimSuffix(file, ".pub") + ".pub"))
		switch {
		case len(fields) < 2:
		case strings.HasPrefix(fields[0], "ecdsa-"):
			ssh["host_ecdsa_public"], ssh["host_ecdsa_type"] = fields[1], fields[0]
		case fields[0] == "ssh-dss":
			ssh["host_dsa_public"] = fields[1]
		case fields[0] == "ssh-rsa", fields[0] == "ssh-ed25519":
			ssh["host_"+strings.TrimPrefix(fields[0], "ssh-")+"_public"] = fields[1]
		}
	}
	return map[string]any{"ssh": ssh}
}

func (p *probe) hostKeyFiles(config string, depth int) (files []string) {
	const deepestInclude = 4
	for line := range strings.Lines(p.peek(config)) {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line, " \t=")
		if end < 0 {
			continue
		}
		for _, name := range configWords(strings.TrimLeft(line[end:], " \t=")) {
			switch keyword := strings.ToLower(line[:end]); {
			case keyword == "hostkey":
				files = append(files, name)
			case keyword == "include" && depth < deepestInclude:
				if !path.IsAbs(name) {
					name = path.Join("/etc/ssh", name)
				}
				included, _ := hostfs.Glob(p.system, name) // what cannot be listed is passed over, as peek does
				for _, file := range included {
					files = append(files, p.hostKeyFiles(file, depth+1)...)
				}
			}
		}
	}
	return files
}

// configWords splits the arguments of a line of sshd_config.
func configWords(text string) (words []string) {
	for i, part := range strings.Split(text, `"`) {
		if i%2 == 1 {
			words = append(words, part)
			continue
		}
		for word := range strings.FieldsSeq(part) {
			if word[0] == '#' {
				return words
			}
			words = append(words, word)
		}
	}
	return words
}

// etc lists the local accounts. It asks no directory service, and leaves out the password fields.
func (p *probe) etc() any {
	users, groups := map[string]any{}, map[string]any{}
	p.eachAccount("/etc/passwd", 7, func(fields []string, uid int64) {
		if gid, err := strconv.ParseInt(fields[3], 10, 64); err == nil && users[fields[0]] == nil {
			users[fields[0]] = map[string]any{"uid": uid, "gid": gid, "gecos": fields[4], "dir": fields[5], "shell": fields[6]}
		}
	})
	p.eachAccount("/etc/group", 4, func(fields []string, gid int64) {
		if groups[fields[0]] == nil {
			groups[fields[0]] = map[string]any{"gid": gid, "members": list(strings.Fields(strings.ReplaceAll(fields[3], ",", " ")))}
		}
	})
	return map[string]any{"passwd": users, "group": groups}
}

// rootGroup names the primary group of root.
func (p *probe) rootGroup() any {
	gid, name := "0", ""
	p.eachAccount("/etc/passwd", 7, func(fields []string, _ int64) {
		if fields[0] == "root" {
			gid = fields[3]
		}
	})
	p.eachAccount("/etc/group", 4, func(fields []string, _ int64) {
		if fields[2] == gid && name == "" {
			name = fields[0]
		}
	})
	return cmp.Or(name, "root")
}

func (p *probe) shells() any {
	lines := strings.Split(p.read("/etc/shells"), "\n")
	return list(slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "/") }))
}

func (p *probe) eachAccount(file string, width int, visit func(fields []string, id int64)) {
	for line := range strings.SplitSeq(p.read(file), "\n") {
		if fields := strings.Split(line, ":"); len(fields) == width && !strings.HasPrefix(line, "#") {
			if id, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
				visit(fields, id)
			}
		}
	}
}

// macaddress is that of the default route's interface.
func (p *probe) macaddress() any {
	for _, r := range []route{p.defaultRoute4(), p.defaultRoute6()} {
		for _, device := range p.interfaces() {
			if device.name == r.device && len(device.mac) > 0 {
				return strings.ToUpper(device.mac.String())
			}
		}
	}
	return nil
}

// ip6address is a lasting IPv6 address of the widest scope, on the default route's interface if that has one.
func (p *probe) ip6address() any {
	r, temporary := p.defaultRoute6(), p.temporaryAddresses()
	var best any
	bestRank := -1
	for _, device := range p.interfaces() {
		for _, prefix := range device.addresses {
			if !prefix.Addr().Is6() || device.flags&net.FlagUp == 0 || temporary[prefix.Addr().String()] || isWorkloadLink(device.name) {
				continue
			}
			rank := 2 * slices.Index([]string{"Node", "Link", "Global"}, scope(prefix.Addr()))
			if device.name == r.device {
				rank++
			}
			if rank > bestRank {
				best, bestRank = prefix.Addr().String(), rank
			}
		}
	}
	return best
}

// temporaryAddresses are those of IPv6's privacy extensions, which the kernel replaces every day.
func (p *probe) temporaryAddresses() map[string]bool {
	const temporaryFlag = 0x01
	temporary := map[string]bool{}
	for line := range strings.Lines(p.peek("/proc/net/if_inet6")) {
		if fields := strings.Fields(line); len(fields) >= 5 {
			raw, _ := hex.DecodeString(fields[0])
			flags, _ := strconv.ParseUint(fields[4], 16, 32)
			if address, ok := netip.AddrFromSlice(raw); ok && flags&temporaryFlag != 0 {
				temporary[address.String()] = true
			}
		}
	}
	return temporary
}
