package catalog

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// AnyKey stands in a path for a key that is computed.
const AnyKey = "*"

// Kind is the type of a fact's value.
type Kind string

// The kinds.
const (
	String     Kind = "string"
	Int        Kind = "int"
	StringList Kind = "list of strings"
	Map        Kind = "map"
)

// Fact says where a fact is here. If Unported is set, nothing else is.
type Fact struct {
	// Path starts below node. It has an AnyKey for each that was asked with, in the same order.
	Path []string
	// Kind is the type here.
	Kind Kind
	// Optional is set if some hosts lack it, where the source reads nil.
	Optional bool
	// AsString is set if the source has this int as a string.
	AsString bool
	// Partial is set for a map that has fewer keys here. Testing for it is safe, but walking or printing it is not.
	Partial bool
	// Unported says what to do instead.
	Unported string
}

// factRow is one fact, or several if its last key has alternatives, as in "lsb.id|release".
// The key "*" matches any, and "#" any number.
type factRow struct {
	path string
	fact Fact
}

// factTable has the facts of a dialect.
type factTable struct {
	rows []factRow
	// moved maps the start of a path to where that is here.
	moved map[string]string
	// lacking has the advice for top-level names that are not here, with blanks between.
	lacking map[string]string
}

// FactAt says where node[path[0]][path[1]]… is here. It reports false if path does not start with
// the name of a fact, and so is an ordinary attribute. Pass the longest path that the source reads;
// keys that index into a string or list are not part of it.
func FactAt(dialect Dialect, path []string) (Fact, bool) {
	if len(path) == 0 {
		return Fact{}, false
	}
	table := factsOf(dialect)
	isFact := false
	for _, row := range table.rows {
		keys := strings.Split(row.path, ".")
		isFact = isFact || matchesKey(keys[0], path[0])
		if slices.EqualFunc(keys, path, matchesKey) {
			fact := row.fact
			fact.Path = table.move(path)
			return fact, true
		}
	}
	advice := "read it with shell or read_file, or set it as an attribute"
	for names, own := range table.lacking {
		if slices.Contains(strings.Fields(names), path[0]) {
			advice, isFact = own, true
		}
	}
	if !isFact {
		return Fact{}, false
	}
	return Fact{Unported: fmt.Sprintf("there is no fact %s here; %s", strings.Join(path, "."), advice)}, true
}

// RunField gives the field of this_run that stands for node[key], which Chef sets itself. FactAt calls such a
// key unported, so ask this first wherever this_run can be read. Of the fields, roles is a list and the others are strings.
func RunField(dialect Dialect, key string) (field string, found bool) {
	if dialect != Chef {
		return "", false
	}
	return rename("roles name>node_name chef_environment>environment", key)
}

func factsOf(dialect Dialect) factTable {
	if dialect == Itamae {
		return inventoryFacts()
	}
	return ohaiFacts()
}

func matchesKey(pattern, key string) bool {
	if pattern == "#" {
		return key == AnyKey || key != "" && strings.Trim(key, "0123456789") == ""
	}
	return pattern == AnyKey || slices.Contains(strings.Split(pattern, "|"), key)
}

func (t factTable) move(path []string) []string {
	for length := len(path); length > 0; length-- {
		if to, found := t.moved[strings.Join(path[:length], ".")]; found {
			return append(strings.Split(to, "."), path[length:]...)
		}
	}
	return slices.Clone(path)
}

// The shapes that rows have.
var (
	text          = Fact{Kind: String}
	maybeText     = Fact{Kind: String, Optional: true}
	number        = Fact{Kind: Int}
	maybeNumber   = Fact{Kind: Int, Optional: true}
	maybeList     = Fact{Kind: StringList, Optional: true}
	whole         = Fact{Kind: Map}
	partial       = Fact{Kind: Map, Partial: true}
	maybePartial  = Fact{Kind: Map, Partial: true, Optional: true}
	numberAsText  = Fact{Kind: Int, AsString: true}
	maybeAsString = Fact{Kind: Int, AsString: true, Optional: true}
)

var ohaiFacts = sync.OnceValue(func() factTable {
	const usage = "fs_type|kb_size|kb_used|kb_available|percent_used|total_inodes|inodes_used|inodes_available|inodes_percent_used"
	table := factTable{
		rows: []factRow{
			{"platform|platform_family|platform_version|os|os_version|hostname|machinename|fqdn|ipaddress|init_package|root_group", text},
			{"domain|machine_id|ip6address|macaddress", maybeText},
			{"lsb", whole}, {"lsb.id|release|codename|description", text}, {"os_release.id|name|pretty_name", text},
			{"os_release.version|version_id|version_codename|ubuntu_codename|variant|variant_id|platform_id", maybeText},
			{"kernel|cpu|memory|network|filesystem|virtualization|dmi|keys|etc|os_release", partial},
			{"kernel.name|release|version|machine|os", text},
			{"kernel.modules", whole}, {"kernel.modules.*", maybePartial}, {"kernel.modules.*.size|refcount", maybeText},
			{"cpu.total|real|cores", number}, {"cpu.vendor_id|model_name", maybeText}, {"cpu.flags", maybeList},
			{"cpu.#", maybePartial}, {"cpu.#.flags", maybeList},
			{"cpu.#.vendor_id|family|model|model_name|stepping|mhz|cache_size|physical_id|core_id|cores", maybeText},
			{"memory.total|free|available|buffers|cached|active|inactive|dirty|slab", text}, {"memory.hugepage_size", maybeText},
			{"memory.swap", whole}, {"memory.swap.total|free|cached", text},
			{"memory.hugepages", partial}, {"memory.hugepages.total|free", maybeText},
			{"network.default_interface|default_gateway|default_inet6_interface|default_inet6_gateway", maybeText},
			{"network.interfaces", whole}, {"network.interfaces.*", maybePartial},
			{"network.interfaces.*.mtu|encapsulation", maybeText},
			{"network.interfaces.*.addresses", Fact{Kind: Map, Optional: true}}, {"network.interfaces.*.addresses.*", maybePartial},
			{"network.interfaces.*.addresses.*.family|prefixlen|netmask|scope", maybeText},
			{"filesystem.by_mountpoint|by_device|by_pair", whole}, {"filesystem.by_mountpoint|by_device|by_pair.*", maybePartial},
			{"filesystem.by_mountpoint|by_device|by_pair.*." + usage, maybeText},
			{"filesystem.by_mountpoint|by_device|by_pair.*.mount_options", maybeList},
			{"filesystem.by_mountpoint.*.devices", maybeList}, {"filesystem.by_device.*.mounts", maybeList}, {"filesystem.by_pair.*.device|mount", maybeText},
			{"virtualization.system|role", maybeText}, {"virtualization.systems", whole}, {"virtualization.systems.*", maybeText},
			{"dmi.system|base_board|chassis|bios", maybePartial},
			{"dmi.system.manufacturer|product_name|version|family|sku_number|serial_number|uuid", maybeText},
			{"dmi.base_board.manufacturer|product_name|version|asset_tag|serial_number", maybeText},
			{"dmi.chassis.manufacturer|version|asset_tag|serial_number", maybeText},
			{"dmi.bios.vendor|version|release_date|bios_revision", maybeText},
			{"keys.ssh", whole}, {"keys.ssh.host_dsa_public|host_rsa_public|host_ecdsa_public|host_ecdsa_type|host_ed25519_public", maybeText},
			{"packages", whole}, {"packages.*", maybePartial}, {"packages.*.version|arch|status|epoch|release|installdate", maybeText},
			{"hostnamectl.static_hostname", maybeText}, {"shells", Fact{Kind: StringList}},
			{"block_device", whole}, {"block_device.*", Fact{Kind: Map, Optional: true}},
			{"block_device.*.size|removable|model|rev|state|timeout|vendor|queue_depth|firmware_rev|rotational|physical_block_size|logical_block_size", maybeText},
			{"etc.passwd|group", whole}, {"etc.passwd|group.*", Fact{Kind: Map, Optional: true}},
			{"etc.passwd.*.uid|gid", maybeNumber}, {"etc.passwd.*.dir|shell|gecos", maybeText},
			{"etc.group.*.gid", maybeNumber}, {"etc.group.*.members", maybeList},
		},
		moved: map[string]string{"os_version": "kernel.release", "hostnamectl": "facts"},
		lacking: map[string]string{
			"cloud ec2 gce azure openstack digital_ocean linode rackspace oci alibaba scaleway softlayer eucalyptus": "facts never ask a cloud's metadata service, so look at node.facts.dmi, or set an attribute",
			"roles name chef_environment":                         "a script reads it from this_run, and can give it to a template in variables",
			"recipes expanded_run_list cookbooks":                 "this_run.recipes has the run list's recipes as COOKBOOK::NAME, without those that they include",
			"chef_packages chef_guid ohai_time languages command": "it describes Chef's own installation, so leave it out",
			"counters current_user fips idletime idletime_seconds shard_seed systemd_paths time uptime uptime_seconds " +
				"grub2 interrupts ipc livepatch mdadm pci scsi sessions sysconf virtualbox vmware zpools": "read it with shell or read_file, or set it as an attribute",
		},
	}
	for name := range strings.FieldsSeq("machinename domain machine_id ip6address macaddress os_release dmi keys packages etc root_group shells block_device") {
		table.moved[name] = "facts." + name
	}
	return table
})

var inventoryFacts = sync.OnceValue(func() factTable {
	return factTable{
		rows: []factRow{
			{"platform|platform_version|hostname|fqdn", text},
			{"kernel|cpu|memory", partial}, {"kernel.name|release|machine", text},
			{"cpu.total", numberAsText}, {"cpu.#.vendor_id|model|model_name|stepping|physical_id|core_id", maybeText}, {"cpu.#.flags", maybeList},
			{"memory.total|free|buffers|cached|active|inactive|dirty|slab", text}, {"memory.swap", whole}, {"memory.swap.total|free|cached", text},
			{"user|group", whole}, {"user|group.*", maybePartial},
			{"user.*.uid|gid", maybeAsString}, {"user.*.shell|gecos", maybeText},
			{"group.*.gid", maybeAsString}, {"group.*.members", maybeList},
		},
		moved: map[string]string{"platform": "facts.base_platform", "user": "facts.etc.passwd", "group": "facts.etc.group"},
		lacking: map[string]string{
			"ec2": "facts never ask a cloud's metadata service, so look at node.facts.dmi, or set an attribute",
			"domain filesystem virtualization block_device mount facter ohai": "its shape differs, so see agent facts for what there is",
		},
	}
})
