package pretend

import (
	"net"

	"golang.org/x/sys/unix"
)

// Device is a network interface with its addresses.
type Device struct {
	net.Interface
	Addresses []net.Addr
}

// Interfaces implements system.Kernel.
func (m *Machine) Interfaces() (all []net.Interface, err error) {
	for _, device := range m.Devices {
		all = append(all, device.Interface)
	}
	return all, nil
}

// Addresses implements system.Kernel.
func (m *Machine) Addresses(of net.Interface) ([]net.Addr, error) {
	for _, device := range m.Devices {
		if device.Name == of.Name {
			return device.Addresses, nil
		}
	}
	return nil, unix.ENODEV
}

// Statfs implements system.Kernel. It knows only the mount points in Disks.
func (m *Machine) Statfs(path string) (unix.Statfs_t, error) {
	usage, known := m.Disks[path]
	if !known {
		return usage, unix.ENOSYS
	}
	return usage, nil
}
