package facts

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/value"
)

// busyHost is the same host at each moment, but for all that changes by itself.
func busyHost(moment uint64) *machine {
	n := strconv.FormatUint(moment, 10)
	m := fixture(files{
		"etc/os-release":                  "ID=debian\n",
		"etc/machine-id":                  "hunter2\n",
		"proc/sys/kernel/random/boot_id":  n,
		"proc/meminfo":                    "MemTotal: 2048 kB\nMemFree: " + n + " kB\nSwapTotal: 0 kB\nSwapFree: " + n + " kB\n",
		"proc/cpuinfo":                    "processor: 0\ncpu MHz: " + n + "\nflags: aes\n",
		"proc/modules":                    "ext4 100 " + n + " - Live\n",
		"proc/net/if_inet6":               "20010db800000000000000000000000" + n + " 02 40 00 01 eth0\n",
		"sys/class/dmi/id/sys_vendor":     "Dell Inc.\n",
		"sys/class/dmi/id/board_name":     "0X\xff\n",
		"sys/class/dmi/id/product_serial": "hunter2\n",
		"var/lib/dpkg/status": "Package: gone\nStatus: deinstall ok config-files\nVersion: 1\n\n" +
			"Package: libc6\nStatus: install ok installed\nArchitecture: arm64\nVersion: 2.36\nDescription: x\n Version: 9\n\n" +
			"Package: libc6\nStatus: install ok installed\nArchitecture: armhf\nVersion: 2.36\n",
		"proc/self/mounts": "/dev/sda / ext4 rw,errors=remount-ro 0 0\ntmpfs /run/user/" + n + " tmpfs rw 0 0\n" +
			"https://al:hunter2@dav/x /dav fuse rw,password=hunter2 0 0\n",
	}).system.(*machine)
	m.statfs = func(string) (unix.Statfs_t, error) {
		return unix.Statfs_t{Bsize: 1024, Blocks: 100, Bfree: moment, Bavail: moment, Files: 10 + moment, Ffree: moment}, nil
	}
	addresses := []netip.Prefix{netip.MustParsePrefix("2001:db8::" + n + "/64"), netip.MustParsePrefix("2001:db8::ff/64")}
	m.devices = []networkInterface{{name: "eth0", flags: net.FlagUp, addresses: addresses}, {name: "veth" + n}}
	return m
}

func TestSavedFactsAreStableAndHoldNoSecret(t *testing.T) {
	first, err := ToSave(busyHost(1))
	if err != nil {
		t.Fatal(err)
	}
	if second, _ := ToSave(busyHost(2)); !value.Equal(first, second) || strings.Contains(value.Show(first), "hunter2") {
		t.Errorf("got\n%s\nand then\n%s", value.Show(first), value.Show(second))
	}
	FillIn(first)
	expect(t, &Facts{given: first, Asked: func(string) {}},
		`facts dmi system manufacturer = "Dell Inc."`, "facts dmi base_board product_name = \"0X\uFFFD\"", `facts ip6address = "2001:db8::ff"`,
		`facts packages libc6 arch = "arm64"`, `facts packages libc6 version = "2.36"`, `facts packages gone = missing`,
		`filesystem by_mountpoint /dav devices = ["https://dav/x"]`, `filesystem by_mountpoint / kb_available = "100"`,
		`memory free = "2048kB"`, `cpu 0 flags = ["aes"]`)
}

func TestOhaisFactsStandWhereARunHasThem(t *testing.T) {
	saved := map[string]any{
		"platform": "debian", "uptime": "1 day", "packages": map[string]any{"vim": "9"},
		"kernel": map[string]any{"machine": "x86_64"}, "memory": map[string]any{"total": "2kB"},
	}
	FromOhai(saved)
	f := New(nil).Given(saved)
	expect(t, f, `platform = "debian"`, `uptime = missing`, `packages = missing`, `facts packages = missing`,
		`facts arch debian = "amd64"`, `facts memory_bytes = 2048`)
	if v, _, err := f.Named("packages"); err != nil || !value.Equal(v, map[string]any{"vim": "9"}) {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestTheOutlineFollowsThePackageDatabaseWithoutReadingIt(t *testing.T) {
	for platform, database := range map[string]string{"debian": "var/lib/dpkg/status", "rocky": "var/lib/rpm/rpmdb.sqlite"} {
		stamp := func(content string) any {
			host := files{"etc/os-release": "ID=" + platform + "\n", "proc/cpuinfo": "processor: 0\n", "proc/meminfo": "MemTotal: 2 kB\n", "proc/self/mounts": "/dev/sda / ext4 rw 0 0\n", database: content}
			m := fixture(host).system.(*machine)
			m.statfs = func(string) (unix.Statfs_t, error) { return unix.Statfs_t{}, nil }
			outline, err := Outline(m)
			if err != nil {
				t.Fatal(err)
			}
			return section(outline, "facts")["packages"]
		}
		if first, isStamp := stamp("one").(string); !isStamp || first == stamp("another") {
			t.Errorf("%s: the outline has %v for the packages", platform, stamp("one"))
		}
	}
}
