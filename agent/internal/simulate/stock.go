package simulate

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"

	"golang.org/x/sys/unix"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

const stockHostname = "pretend"

// gather runs the real gatherers on a small virtual machine of this platform, so that stock facts have the shape of real ones.
func (p *platform) gather() (map[string]any, error) {
	const processor = "processor : %[1]d\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nmodel name : Pretend CPU\nstepping : 7\n" +
		"cpu MHz : 2500.000\ncache size : 16384 KB\nphysical id : 0\ncore id : %[1]d\ncpu cores : 2\nflags : fpu sse sse2 sse4_2 avx avx2 aes lm hypervisor\n\n"
	options := converger.PretendOptions{Files: map[string]string{
		"/etc/os-release":                 p.osRelease,
		"/etc/machine-id":                 "0123456789abcdef0123456789abcdef",
		"/etc/timezone":                   "Etc/UTC",
		"/proc/1/comm":                    "systemd",
		"/proc/sys/kernel/random/boot_id": "01234567-89ab-4def-8123-456789abcdef",
		"/proc/cpuinfo":                   fmt.Sprintf(processor, 0) + fmt.Sprintf(processor, 1),
		"/proc/meminfo": "MemTotal: 4194304 kB\nMemFree: 2097152 kB\nMemAvailable: 3145728 kB\nBuffers: 65536 kB\nCached: 983040 kB\n" +
			"SwapCached: 0 kB\nActive: 1048576 kB\nInactive: 524288 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\nDirty: 0 kB\nSlab: 131072 kB\n" +
			"HugePages_Total: 0\nHugePages_Free: 0\nHugepagesize: 2048 kB\n",
		"/proc/self/mounts": "/dev/vda1 / ext4 rw,relatime 0 0\n",
		"/proc/net/route":   "eth0 00000000 010200C0 0003 0 0 0 00000000 0 0 0\n",
	}}
	for name, text := range map[string]string{
		"sys_vendor": "QEMU", "product_name": "Standard PC (Q35 + ICH9, 2009)", "product_version": "pc-q35-8.2",
		"product_serial": "Not Specified", "product_uuid": "01234567-89ab-4def-8123-456789abcdef",
		"bios_vendor": "SeaBIOS", "bios_version": "1.16.3", "bios_date": "04/01/2014",
		"board_vendor": "QEMU", "board_name": "Pretend board", "chassis_vendor": "QEMU", "chassis_version": "pc-q35-8.2",
	} {
		options.Files["/sys/class/dmi/id/"+name] = text
	}
	// These are no keys, so nobody can have their private halves.
	for file, kind := range map[string]string{"rsa": "ssh-rsa", "ecdsa": "ecdsa-sha2-nistp256", "ed25519": "ssh-ed25519"} {
		options.Files["/etc/ssh/ssh_host_"+file+"_key.pub"] = kind + " " + base64.StdEncoding.EncodeToString([]byte("pretend "+file+" key"))
	}
	options.Kernel.Hostname, options.Kernel.Release = stockHostname, p.kernel
	host, err := converger.NewPretendHost(options)
	if err != nil {
		return nil, err
	}
	// With no run list, no script runs.
	empty := compiler.Open(compiler.Options{System: stockHardware{host}})
	compiled, err := empty.WithAttributes(context.Background(), nil, redact.New(nil), func(event.Event) {})
	if err != nil {
		return nil, err
	}
	facts, err := compiled.AllFacts()
	// The accounts are those of the host that a run converges.
	extra, _ := facts["facts"].(map[string]any)
	delete(extra, "etc")
	return facts, err
}

// stockHardware adds a disk of 20 GiB, and a network device whose addresses are reserved for examples.
type stockHardware struct{ resource.System }

func (stockHardware) Statfs(string) (unix.Statfs_t, error) {
	return unix.Statfs_t{Bsize: 4096, Blocks: 5 << 20, Bfree: 4 << 20, Bavail: 4 << 20, Files: 1 << 20, Ffree: 3 << 18}, nil
}

func (stockHardware) Interfaces() ([]net.Interface, error) {
	const up = net.FlagUp | net.FlagRunning
	return []net.Interface{
		{Index: 1, Name: "lo", MTU: 65536, Flags: up | net.FlagLoopback},
		{Index: 2, Name: "eth0", MTU: 1500, Flags: up | net.FlagBroadcast | net.FlagMulticast, HardwareAddr: net.HardwareAddr{0, 0, 0x5e, 0, 0x53, 0x0a}},
	}, nil
}

func (stockHardware) Addresses(device net.Interface) ([]net.Addr, error) {
	if device.Name == "lo" {
		return []net.Addr{&net.IPNet{IP: net.IPv4(127, 0, 0, 1), Mask: net.CIDRMask(8, 32)}, &net.IPNet{IP: net.IPv6loopback, Mask: net.CIDRMask(128, 128)}}, nil
	}
	return []net.Addr{&net.IPNet{IP: net.IPv4(192, 0, 2, 10), Mask: net.CIDRMask(24, 32)}, &net.IPNet{IP: net.ParseIP("2001:db8::10"), Mask: net.CIDRMask(64, 128)}}, nil
}
