package facts

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/sys/unix"

	"agentd/converger"
	"agentd/converger/resource"
	"agentd/converger/value"
)

type files = map[string]string

// machine is a pretend host whose kernel a test can replace in part.
type machine struct {
	resource.System
	devices []networkInterface
	statfs  func(path string) (unix.Statfs_t, error)
}

func (m *machine) Statfs(path string) (unix.Statfs_t, error) { return m.statfs(path) }

func (m *machine) Interfaces() (all []net.Interface, err error) {
	for i, d := range m.devices {
		all = append(all, net.Interface{Index: i, Name: d.name, MTU: d.mtu, Flags: d.flags, HardwareAddr: d.mac})
	}
	return all, nil
}

func (m *machine) Addresses(device net.Interface) (all []net.Addr, err error) {
	for _, prefix := range m.devices[device.Index].addresses {
		all = append(all, &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())})
	}
	return all, nil
}

func fixture(texts files) *Facts {
	options := converger.PretendOptions{Files: texts}
	options.Kernel.Hostname, options.Kernel.Release, options.Kernel.Machine = "web1", "6.1.0-9", "aarch64"
	host, err := converger.NewPretendHost(options)
	if err != nil {
		panic(err)
	}
	return New(&machine{System: host})
}

// expect takes lines of "path = value", where a path's keys are separated by spaces.
func expect(t *testing.T, f *Facts, lines ...string) {
	t.Helper()
	for _, line := range lines {
		path, want, _ := strings.Cut(line, " = ")
		keys := strings.Fields(path)
		v, found, err := f.Get(keys[0])
		for _, key := range keys[1:] {
			fields, _ := v.(map[string]any)
			v, found = fields[key]
		}
		got := "missing"
		if found {
			got = value.Show(v)
		}
		if err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestEveryNameGathersOnThisHost(t *testing.T) {
	f := New(resource.LocalSystem())
	want := strings.Fields("cpu facts filesystem fqdn hostname init_package ipaddress kernel lsb memory network os " +
		"platform platform_family platform_version virtualization")
	if !slices.Equal(f.Names(), want) {
		t.Errorf("names are %v", f.Names())
	}
	for _, name := range want {
		if _, found, err := f.Get(name); err != nil || (!found && name != "ipaddress" && name != "init_package") {
			t.Errorf("%s: found %t, %v", name, found, err)
		}
	}
	expect(t, f, `os = "linux"`, "ec2 = missing")
}

func TestPlatforms(t *testing.T) {
	for release, want := range map[string][3]string{
		"ID=debian\nVERSION_ID=\"12\"": {"debian", "debian", "12"},
		"ID=debian":                    {"debian", "debian", "trixie/sid"},
		"ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.10\"":          {"ubuntu", "debian", "24.10"},
		"ID=\"rhel\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.4\"":      {"redhat", "rhel", "9.4"},
		"ID=centos\nVERSION_ID=7":                                  {"centos", "rhel", "7.9.2009"},
		"ID='amzn'\nID_LIKE=fedora\nVERSION_ID=2023":               {"amazon", "amazon", "2023"},
		"ID=opensuse-leap\nVERSION_ID=15.6":                        {"opensuseleap", "suse", "15.6"},
		"ID=arch":                                                  {"arch", "arch", "6.1.0-9"},
		"ID=newish\nID_LIKE=\"other ubuntu\"\nVERSION_ID=1\n#ID=x": {"newish", "debian", "1"},
		"": {"linux", "linux", "6.1.0-9"},
	} {
		f := fixture(files{"usr/lib/os-release": release, "etc/debian_version": "trixie/sid\n", "etc/redhat-release": "CentOS Linux release 7.9.2009 (Core)\n"})
		expect(t, f, `platform = "`+want[0]+`"`, `platform_family = "`+want[1]+`"`, `platform_version = "`+want[2]+`"`)
	}
}

func TestSystemFacts(t *testing.T) {
	expect(t, fixture(files{
		"etc/os-release": "PRETTY_NAME=\"Debian \\\"12\\\"\"\nID=debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm\n",
		"etc/machine-id": "abc\n",
		"etc/hosts":      "10.0.0.5 web1.example.com web1\n",
		"proc/1/comm":    "init\n",
		"proc/modules":   "loop 32768 2 - Live 0x0\n",
		"proc/meminfo":   "MemTotal:        2048 kB\nMemFree:  100 kB\nSwapTotal: 0 kB\n",
		"proc/cpuinfo": "processor\t: 0\nmodel name\t: Fast: v2\nphysical id\t: 0\ncore id\t: 0\nflags\t: fpu sse\n\n" +
			"processor\t: 1\nphysical id\t: 0\ncore id\t: 0\n\nprocessor\t: 2\nphysical id\t: 0\ncore id\t: 1\n\nHardware\t: board\n",
	}),
		`lsb = {"codename": "bookworm", "description": "Debian \"12\"", "id": "Debian", "release": "12"}`,
		`kernel release = "6.1.0-9"`, `kernel machine = "aarch64"`, `kernel modules loop refcount = "2"`,
		`hostname = "web1"`, `init_package = "init"`,
		`memory total = "2048kB"`, `memory swap total = "0kB"`, `memory available = missing`,
		`cpu total = 3`, `cpu cores = 2`, `cpu real = 1`, `cpu model_name = "Fast: v2"`, `cpu 0 flags = ["fpu", "sse"]`,
		`facts machine_id = "abc"`, `facts memory_bytes = 2097152`, `facts arch debian = "arm64"`, `facts domain = "example.com"`,
		`facts os_release id = "debian"`)
}

func TestFQDN(t *testing.T) {
	for hosts, want := range map[string]string{
		"":                                       "web1",
		"127.0.1.1 web1.example.com web1 # ours": "web1.example.com",
		"127.0.1.1\tweb1 web1.example.com":       "web1.example.com",
		"127.0.0.1 localhost.localdomain localhost web1":      "web1",
		"# 10.0.0.1 web1.old.com web1\n10.0.0.2 web10.a.com":  "web1",
		"10.0.0.9 web1.other.com\n10.0.0.1 www.ours.com WEB1": "www.ours.com",
	} {
		expect(t, fixture(files{"etc/hosts": hosts}), `fqdn = "`+want+`"`)
	}
}

func TestNetwork(t *testing.T) {
	f := fixture(files{
		"proc/net/route": "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n" +
			"tun0 00000000 00000000 0001 0 0 0 00000080 0 0 0\n" +
			"wlan0 00000000 01010101 0003 0 0 600 00000000 0 0 0\n" +
			"eth0 00000000 0A00000A 0003 0 0 100 00000000 0 0 0\n",
		"proc/net/ipv6_route": strings.Repeat("0", 32) + " 00 0 00 " + strings.Repeat("0", 32) + " ffffffff 1 0 00200200 lo\n",
	})
	device := func(name string, flags net.Flags, addresses ...string) networkInterface {
		d := networkInterface{name: name, mtu: 1500, flags: flags | net.FlagUp | net.FlagRunning, mac: net.HardwareAddr{2, 0, 0, 0, 0, 0xab}}
		for _, address := range addresses {
			d.addresses = append(d.addresses, netip.MustParsePrefix(address))
		}
		return d
	}
	devices := []networkInterface{
		device("lo", net.FlagLoopback, "127.0.0.1/8"), device("docker0", 0, "172.17.0.1/16"), device("eth0", 0, "fe80::1/64", "192.0.2.7/32", "10.0.0.5/24"),
	}
	f.system.(*machine).devices = devices
	expect(t, f, `ipaddress = "10.0.0.5"`, `network default_interface = "eth0"`, `network default_gateway = "10.0.0.10"`,
		`network default_inet6_interface = missing`, `network interfaces eth0 state = "up"`,
		`network interfaces eth0 addresses 10.0.0.5 = {"family": "inet", "netmask": "255.255.255.0", "prefixlen": "24", "scope": "Global"}`,
		`network interfaces eth0 addresses fe80::1 scope = "Link"`, `network interfaces eth0 addresses 02:00:00:00:00:AB family = "lladdr"`)

	f.system.(*machine).devices = devices[:1]
	expect(t, f, `ipaddress = "10.0.0.5"`)
	f.Reload()
	expect(t, f, `ipaddress = "127.0.0.1"`)
}

func TestFilesystemOutlivesAHungMount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fixture(files{"proc/self/mounts": "/dev/sda1 / ext4 rw,noatime 0 0\n/dev/sda1 /my\\040disk ext4 ro 0 0\n" +
			"server:/x /nfs nfs4 rw 0 0\ntmpfs /nfs/tmp tmpfs rw 0 0\n/dev/sdb /hung xfs rw 0 0\n"})
		release := make(chan struct{})
		defer close(release)
		f.system.(*machine).statfs = func(point string) (unix.Statfs_t, error) {
			if strings.HasPrefix(point, "/nfs") {
				t.Errorf("%s was measured", point)
			}
			if point == "/hung" {
				<-release
			}
			return unix.Statfs_t{Bsize: 1024, Blocks: 1000, Bfree: 400, Bavail: 300}, nil
		}
		expect(t, f,
			`filesystem by_mountpoint / = {"devices": ["/dev/sda1"], "fs_type": "ext4", "kb_available": "300", "kb_size": "1000", `+
				`"kb_used": "600", "mount_options": ["rw", "noatime"], "percent_used": "67%"}`,
			`filesystem by_device /dev/sda1 mounts = ["/", "/my disk"]`, `filesystem by_pair server:/x,/nfs fs_type = "nfs4"`,
			`filesystem by_mountpoint /hung fs_type = "xfs"`, `filesystem by_mountpoint /hung kb_size = missing`)
	})
}

func TestVirtualization(t *testing.T) {
	for want, texts := range map[string]files{
		`{"systems": {}}`: {},
		`{"role": "host", "system": "kvm", "systems": {"kvm": "host"}}`:         {"sys/devices/virtual/misc/kvm": ""},
		`{"role": "guest", "system": "nspawn", "systems": {"nspawn": "guest"}}`: {"proc/1/environ": "A=b\x00container=systemd-nspawn\x00"},
		`{"role": "guest", "system": "docker", "systems": {"docker": "guest", "vmware": "guest"}}`: {
			".dockerenv": "", "sys/class/dmi/id/sys_vendor": "VMware, Inc.\n"},
	} {
		expect(t, fixture(texts), "virtualization = "+want)
	}
}

type forbidden struct{ resource.System }

func (forbidden) ReadFile(string) ([]byte, error) { return nil, fs.ErrPermission }

func TestFailureIsNotAbsence(t *testing.T) {
	f := fixture(nil)
	for _, name := range []string{"cpu", "memory", "filesystem"} {
		if _, _, err := f.Get(name); err == nil || !strings.Contains(err.Error(), "mount /proc") {
			t.Errorf("%s without /proc gives %v", name, err)
		}
	}
	f.system = forbidden{f.system}
	if _, _, err := f.Get("platform"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("an unreadable os-release gives %v", err)
	}
}
