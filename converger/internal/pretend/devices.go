package pretend

import (
	"net"

	"golang.org/x/sys/unix"
)

type networkDevice struct {
	net.Interface
	addresses []net.Addr
}

// AddDevice gives the machine a network interface.
func (m *Machine) AddDevice(device net.Interface, addresses ...net.Addr) {
	m.devices = append(m.devices, networkDevice{device, addresses})
}

// Interfaces implements system.Kernel.
func (m *Machine) Interfaces() (all []net.Interface, err error) {
	for _, device := range m.devices {
		all = append(all, device.Interface)
	}
	return all, nil
}

// Addresses implements system.Kernel.
func (m *Machine) Addresses(of net.Interface) ([]net.Addr, error) {
	for _, device := range m.devices {
		if device.Name == of.Name {
			return device.addresses, nil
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
