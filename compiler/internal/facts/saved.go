package facts

import (
	"maps"
	"slices"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// ToSave gathers the facts that are fit for a repo: those that hold no secret and change only when the host does.
func ToSave(system resource.System) (map[string]any, error) { return toSave(system, "") }

// Outline is a cheap stand-in for ToSave, which changes whenever that does. It has the state of the package
// database's files in place of the packages.
func Outline(system resource.System) (map[string]any, error) {
	return toSave(system, (&probe{system: system}).packageStamp())
}

// toSave puts packageStamp in place of the packages, unless it is "".
func toSave(system resource.System, packageStamp string) (map[string]any, error) {
	// The facts are gathered afresh, so their maps are free to change.
	f, all := New(system), map[string]any{}
	for _, name := range f.Names() {
		if v, found, err := f.Get(name); err != nil {
			return nil, err
		} else if found {
			all[name] = v
		}
	}
	extra := section(all, "facts")
	for _, key := range NamedKeys() {
		if !isSaved(key) {
			continue
		} else if key == "packages" && packageStamp != "" {
			extra[key] = packageStamp
			continue
		}
		if v, found, err := f.Named(key); err != nil {
			return nil, err
		} else if found {
			extra[key] = v
		}
	}
	// systemd derives keys from the machine's id, and calls it confidential. Only root may read serial numbers.
	drop(extra, "boot_id", "machine_id")
	for part := range sections(extra, "dmi") {
		drop(part, "serial_number", "uuid")
	}
	keep(section(all, "memory"), "total", "swap", "hugepages", "hugepage_size")
	keep(section(all, "memory", "swap"), "total")
	keep(section(all, "memory", "hugepages"), "total")
	for processor := range sections(all, "cpu") {
		drop(processor, "mhz", "flags")
	}
	for module := range sections(all, "kernel", "modules") {
		drop(module, "refcount")
	}
	temporary := (&probe{system: system}).temporaryAddresses()
	maps.DeleteFunc(section(all, "network", "interfaces"), func(name string, _ any) bool {
		return isWorkloadLink(name) && name != section(all, "network")["default_interface"]
	})
	for device := range sections(all, "network", "interfaces") {
		maps.DeleteFunc(section(device, "addresses"), func(address string, _ any) bool { return temporary[address] })
	}
	all["filesystem"] = lastingFilesystems(section(all, "filesystem", "by_pair"))
	// Firmware and mount points may hold any bytes, and JSON holds only UTF-8.
	return value.MapText(all, func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }).(map[string]any), nil
}

// isWorkloadLink knows the interfaces that come and go with containers and virtual machines.
func isWorkloadLink(name string) bool { return hasAnyPrefix(name, "veth", "cali", "vnet", "tap") }

func lastingFilesystems(pairs map[string]any) map[string]any {
	byPair, byDevice, byMountpoint := map[string]any{}, map[string]any{}, map[string]any{}
	for _, key := range value.Keys(pairs) {
		fields := section(pairs, key)
		device, point := withoutLogin(fields["device"].(string)), fields["mount"].(string)
		// Sessions, services and containers mount and unmount below these all day.
		if hasAnyPrefix(point, "/proc/", "/sys/", "/run/", "/tmp/", "/snap/", "/var/lib/docker/", "/var/lib/containers/", "/var/lib/kubelet/") {
			continue
		}
		// A ZFS dataset's size is what the others leave of the pool.
		if keep(fields, "fs_type", "mount_options", "kb_size"); fields["fs_type"] == "zfs" {
			drop(fields, "kb_size")
		}
		// The value of an option may be a user's name, a password or a key.
		fields["mount_options"] = slices.DeleteFunc(slices.Clone(fields["mount_options"].([]any)), func(option any) bool {
			text := option.(string)
			return strings.Contains(text, "=") && !hasAnyPrefix(text, "size=", "mode=", "uid=", "gid=", "vers=", "errors=", "data=", "subvol=")
		})
		pair := maps.Clone(fields)
		pair["device"], pair["mount"] = device, point
		byPair[device+","+point] = pair
		byDevice[device] = listing(byDevice[device], fields, "mounts", point)
		byMountpoint[point] = listing(byMountpoint[point], fields, "devices", device)
	}
	return map[string]any{"by_pair": byPair, "by_device": byDevice, "by_mountpoint": byMountpoint}
}

// withoutLogin takes the user, password and query out of a device that is a URL.
func withoutLogin(device string) string {
	scheme, rest, isURL := strings.Cut(device, "//")
	if !isURL {
		return device
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	return scheme + "//" + rest
}

// FromOhai puts what Ohai has at the top where node.facts has it, and drops the other names that are no facts
// here, since they would hide attributes that a real run sees.
func FromOhai(saved map[string]any) {
	extra := map[string]any{}
	for _, key := range append(NamedKeys(), "machine_id", "machinename", "domain", "os_release") {
		if saved[key] != nil {
			extra[key] = saved[key]
		}
	}
	if machine, ok := section(saved, "kernel")["machine"].(string); ok {
		debian, goName := architecture(machine)
		extra["arch"] = map[string]any{"kernel": machine, "debian": debian, "go": goName}
	}
	for key, pool := range map[string]map[string]any{"memory_bytes": section(saved, "memory"), "swap_bytes": section(saved, "memory", "swap")} {
		total, _ := pool["total"].(string)
		if size, ok := kilobytes(strings.TrimSuffix(total, "kB")); ok {
			extra[key] = size * 1024
		}
	}
	if maps.Copy(extra, section(saved, "facts")); len(extra) > 0 {
		saved["facts"] = extra
	}
	keep(saved, value.Keys(gatherers())...)
}

// FillIn gives saved facts the values of an idle host where ToSave has left one out, so that a recipe
// that reads it still compiles.
func FillIn(saved map[string]any) {
	fill := func(fields map[string]any, v any, keys ...string) {
		for _, key := range keys {
			if fields != nil && v != nil && fields[key] == nil {
				fields[key] = v
			}
		}
	}
	fill(section(saved, "facts"), "00000000-0000-0000-0000-000000000000", "boot_id")
	fill(section(saved, "facts"), strings.Repeat("0", 32), "machine_id")
	for part := range sections(saved, "facts", "dmi") {
		fill(part, "Not Specified", "serial_number")
	}
	fill(section(saved, "facts", "dmi", "system"), "00000000-0000-0000-0000-000000000000", "uuid")
	memory := section(saved, "memory")
	for _, pool := range []map[string]any{memory, section(memory, "swap"), section(memory, "hugepages")} {
		fill(pool, pool["total"], "free")
	}
	fill(memory, memory["total"], "available")
	fill(memory, "0kB", "buffers", "cached", "active", "inactive", "dirty", "slab")
	fill(section(memory, "swap"), "0kB", "cached")
	for processor := range sections(saved, "cpu") {
		fill(processor, section(saved, "cpu")["flags"], "flags")
		fill(processor, "0.000", "mhz")
	}
	for module := range sections(saved, "kernel", "modules") {
		fill(module, "0", "refcount")
	}
	for view := range sections(saved, "filesystem") {
		for mount := range sections(view) {
			if mount["kb_size"] != nil || mount["fs_type"] == "zfs" {
				fill(mount, "0", "kb_size", "kb_used", "total_inodes", "inodes_used", "inodes_available")
				fill(mount, mount["kb_size"], "kb_available")
				fill(mount, "0%", "percent_used", "inodes_percent_used")
			}
		}
	}
}

// section returns the map at path, or nil.
func section(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

// sections yields the maps in the map at path.
func sections(fields map[string]any, path ...string) func(yield func(map[string]any) bool) {
	return func(yield func(map[string]any) bool) {
		for _, field := range section(fields, path...) {
			if inner, isMap := field.(map[string]any); isMap && !yield(inner) {
				return
			}
		}
	}
}

func keep(fields map[string]any, keys ...string) {
	maps.DeleteFunc(fields, func(key string, _ any) bool { return !slices.Contains(keys, key) })
}

func drop(fields map[string]any, keys ...string) {
	for _, key := range keys {
		delete(fields, key)
	}
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
