package catalog

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/redact"
	"agentd/converger/value"
)

func TestWhereFactsAre(t *testing.T) {
	for _, c := range []struct {
		dialect    Dialect
		path, want string
	}{
		{Chef, "lsb.release", "lsb.release"},
		{Chef, "dmi.system.manufacturer", "facts.dmi.system.manufacturer"},
		{Chef, "etc.passwd.*.uid", "facts.etc.passwd.*.uid"},
		{Chef, "hostnamectl.static_hostname", "facts.static_hostname"},
		{Chef, "os_version", "kernel.release"},
		{Chef, "cpu.0.vendor_id", "cpu.0.vendor_id"},
		{Chef, "cpu.bogomips", "unported"},
		{Chef, "memory.*", "unported"},
		{Chef, "ec2.instance_id", "unported"},
		{Chef, "recipes", "unported"},
		{Chef, "roles", "this_run.roles"},
		{Chef, "name", "this_run.node_name"},
		{Itamae, "roles", "attribute"},
		{Chef, "nginx.port", "attribute"},
		{Chef, "user", "attribute"},
		{Itamae, "platform", "facts.base_platform"},
		{Itamae, "user.root.uid", "facts.etc.passwd.root.uid"},
		{Itamae, "kernel.version", "unported"},
		{Itamae, "lsb", "attribute"},
	} {
		fact, isFact := FactAt(c.dialect, strings.Split(c.path, "."))
		got := strings.Join(fact.Path, ".")
		if field, found := RunField(c.dialect, c.path); found {
			got = "this_run." + field
		} else if !isFact {
			got = "attribute"
		} else if fact.Unported != "" {
			got = "unported"
		}
		if got != c.want {
			t.Errorf("%s: %s is %s, want %s", c.dialect, c.path, got, c.want)
		}
	}
}

// furnishedFacts are those of a pretend host that has nearly all that is optional.
func furnishedFacts(t *testing.T) map[string]any {
	files := map[string]string{
		"/etc/os-release": "ID=debian\nNAME=Debian\nPRETTY_NAME=Debian\nVERSION=12\nVERSION_ID=12\nVERSION_CODENAME=bookworm\n" +
			"UBUNTU_CODENAME=a\nVARIANT=a\nVARIANT_ID=a\nPLATFORM_ID=a\n",
		"/proc/cpuinfo": "processor: 0\nvendor_id: a\ncpu family: 6\nmodel: 1\nmodel name: a\nstepping: 1\ncpu MHz: 1\ncache size: 1\n" +
			"physical id: 0\ncore id: 0\ncpu cores: 1\nflags: hypervisor\n",
		"/proc/modules": "loop 1 0\n", "/proc/self/mounts": "/dev/sda / ext4 rw 0 0\n", "/proc/1/comm": "systemd",
		"/etc/shells": "/bin/sh\n", "/etc/hostname": "a\n", "/etc/machine-id": "a\n",
		"/etc/passwd": "root:x:0:0::/root:/bin/sh\n", "/etc/group": "root:x:0:\n",
		"/var/lib/dpkg/status":              "Package: a\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n",
		"/etc/ssh/ssh_host_dsa_key.pub":     "ssh-dss a",
		"/etc/ssh/ssh_host_rsa_key.pub":     "ssh-rsa a",
		"/etc/ssh/ssh_host_ecdsa_key.pub":   "ecdsa-sha2-nistp256 a",
		"/etc/ssh/ssh_host_ed25519_key.pub": "ssh-ed25519 a",
	}
	for key := range strings.FieldsSeq("MemTotal MemFree MemAvailable Buffers Cached Active Inactive Dirty Slab Hugepagesize " +
		"SwapTotal SwapFree SwapCached HugePages_Total HugePages_Free") {
		files["/proc/meminfo"] += key + ": 1 kB\n"
	}
	for name := range strings.FieldsSeq("bios_vendor bios_version bios_date bios_release sys_vendor product_name product_version product_family " +
		"product_sku product_serial product_uuid board_vendor board_name board_version board_asset_tag board_serial " +
		"chassis_vendor chassis_version chassis_asset_tag chassis_serial") {
		files["/sys/class/dmi/id/"+name] = "a"
	}
	for name := range strings.FieldsSeq("size removable device/model device/rev device/state device/timeout device/vendor " +
		"device/queue_depth device/firmware_rev queue/rotational queue/physical_block_size queue/logical_block_size") {
		files["/sys/block/sda/"+name] = "1"
	}
	options := converger.PretendOptions{Files: files}
	options.Kernel.Hostname = "a.example.com"
	host, err := converger.NewPretendHost(options)
	if err != nil {
		t.Fatal(err)
	}
	program, err := compiler.Load(compiler.Options{System: host, Repo: t.TempDir(), NodeName: "a", RunListOptional: true})
	if err != nil {
		t.Fatal(err)
	}
	compilation, err := program.WithAttributes(t.Context(), nil, redact.New(nil), nil)
	if err != nil {
		t.Fatal(err)
	}
	all, err := compilation.AllFacts()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// spellings lists the paths that a row stands for.
func spellings(keys []string) (paths [][]string) {
	if len(keys) == 0 {
		return [][]string{nil}
	}
	for key := range strings.SplitSeq(strings.ReplaceAll(keys[0], "#", "0"), "|") {
		for _, rest := range spellings(keys[1:]) {
			paths = append(paths, append([]string{key}, rest...))
		}
	}
	return paths
}

// find takes the first key that leads to a value for each AnyKey.
func find(v any, path []string) any {
	if len(path) == 0 {
		return v
	}
	fields, _ := v.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if path[0] == key || path[0] == AnyKey {
			if found := find(fields[key], path[1:]); found != nil {
				return found
			}
		}
	}
	return nil
}

func TestTheCatalogNamesOnlyFactsThatWeHave(t *testing.T) {
	all := furnishedFacts(t)
	samples := map[Kind]any{String: "", Int: int64(0), StringList: []any{}, Map: map[string]any{}}
	// The pretend host has no network interface, no sizes of filesystems and no rpm.
	lacking := []string{"network", "ipaddress", "ip6address", "macaddress", "filesystem", "epoch", "release", "installdate"}
	for _, dialect := range []Dialect{Chef, Itamae} {
		for _, row := range factsOf(dialect).rows {
			for _, path := range spellings(strings.Split(row.path, ".")) {
				fact, _ := FactAt(dialect, path)
				v := find(all, fact.Path)
				if v == nil && (slices.Contains(lacking, path[0]) || path[0] == "packages" && slices.Contains(lacking, path[len(path)-1])) {
					continue
				}
				if reflect.TypeOf(v) != reflect.TypeOf(samples[row.fact.Kind]) {
					t.Errorf("%s: %v is %s, and no %s", dialect, path, value.Kind(v), row.fact.Kind)
				}
			}
		}
	}
}
