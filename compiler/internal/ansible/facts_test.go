package ansible

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"agentd/compiler/internal/world"
	"agentd/converger/diag"
)

type table = map[string]any

// stock is a host's facts by dotted path, and its files by absolute path.
type stock struct {
	world.World
	has table
}

func (s stock) Find(path []string, _ diag.Pos) (any, int, error) {
	return s.has[strings.Join(path, ".")], len(path), nil
}

func (s stock) Look(call string, _ diag.Pos, _ func(world.Machine) (any, error)) (any, error) {
	for path, text := range s.has {
		switch call {
		case world.CallText("exists", path):
			return true, nil
		case world.CallText("read_file", path):
			return text, nil
		}
	}
	return false, nil
}

// The wanted values follow the collectors of ansible-core 2.14. Nil means that the fact is refused.
func TestStockPlatforms(t *testing.T) {
	for name, c := range map[string]struct{ has, want table }{
		"minimal Debian": {
			table{"platform": "debian", "platform_version": "12", "lsb.codename": "bookworm", "/etc/debian_version": "12.5\n",
				"fqdn": "web", "/etc/hosts": "127.0.1.1 web\n", "virtualization.system": "docker", "virtualization.role": "host"},
			table{"distribution": "Debian", "distribution_version": "12", "distribution_release": "bookworm", "lsb": table{},
				"pkg_mgr": "apt", "fqdn": "web", "domain": "", "virtualization_role": nil, "user_id": nil},
		},
		"Debian with python3-distro": {
			table{"platform": "debian", "platform_version": "12", "/etc/debian_version": "12.5\n", pythonDistro: "", "fqdn": "web"},
			table{"distribution_version": "12.5", "distribution_major_version": "12", "fqdn": nil, "domain": nil, "virtualization_type": "NA"},
		},
		"Ubuntu on EC2": {
			table{"platform": "ubuntu", "platform_version": "22.04", "fqdn": "a.b.test", "memory.total": "2098000kB",
				"virtualization.system": "amazonec2", "virtualization.role": "guest", "/sys/devices/virtual/dmi/id/sys_vendor": "Amazon EC2\n",
				"network.interfaces": table{"lo": nil, "ens5": nil}},
			table{"distribution": "Ubuntu", "os_family": "Debian", "distribution_version": "22.04", "domain": "b.test",
				"memtotal_mb": int64(2048), "virtualization_type": "kvm", "virtualization_role": "guest", "interfaces": nil},
		},
		"Rocky with unlike cores": {
			table{"platform": "rocky", "platform_version": "9.3", "cpu.total": int64(20), "cpu.cores": int64(14)},
			table{"distribution": "Rocky", "os_family": "RedHat", "distribution_version": "9.3", "pkg_mgr": "dnf", "lsb": table{},
				"distribution_release": nil, "processor_vcpus": nil},
		},
		"CentOS": {
			table{"platform": "centos", "platform_version": "7.9.2009"},
			table{"distribution": "CentOS", "distribution_major_version": "7", "distribution_version": nil, "pkg_mgr": "yum"},
		},
	} {
		host := &Host{Node: stock{has: c.has}, World: stock{has: c.has}}
		for fact, want := range c.want {
			got, found, err := host.fact(fact)
			if !found || errors.Is(err, errUnknown) != (want == nil) || want != nil && !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %s = %#v, %v; want %#v", name, fact, got, err, want)
			}
		}
	}
}
