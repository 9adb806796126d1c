package ansible

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"agentd/compiler/internal/world"
	"agentd/converger/diag"
)

func (r *reader) look(function, path string, do func(world.Machine) (any, error)) any {
	v, err := r.World.Look(world.CallText(function, path), diag.Pos{}, do)
	r.err = cmp.Or(r.err, err)
	return v
}

func (r *reader) exists(path string) bool {
	exists, _ := r.look("exists", path, func(m world.Machine) (any, error) {
		_, err := m.System.Stat(path)
		return !errors.Is(err, fs.ErrNotExist), nil
	}).(bool)
	return exists
}

// file is the trimmed text of a file, or "" if there is none.
func (r *reader) file(path string) string {
	if !r.exists(path) {
		return ""
	}
	text, _ := r.look("read_file", path, func(m world.Machine) (any, error) {
		data, err := m.System.ReadFile(path)
		return string(data), err
	}).(string)
	return strings.TrimSpace(text)
}

// virtualization gives "" where Ansible's signs and those of node.virtualization may disagree.
func (r *reader) virtualization() (kind, role string) {
	system, role := r.text("virtualization", "system"), r.text("virtualization", "role")
	if role == "guest" && !slices.Contains([]string{"kvm", "amazonec2", "openstack", "vmware", "vbox", "unknown"}, system) {
		// Red Hat's images set container=oci, which Ansible takes before Docker's own sign.
		if system == "docker" && distributions[r.text("platform")].family == "RedHat" {
			return "", role
		}
		return map[string]string{"docker": "docker", "podman": "podman", "lxc": "lxc", "xen": "xen"}[system], role
	}
	if system == "xen" {
		return system, role
	}
	const dmi = "/sys/devices/virtual/dmi/id/"
	switch kind = hypervisor(r.file(dmi+"product_name"), r.file(dmi+"sys_vendor"), r.file(dmi+"bios_vendor")); {
	case kind != "":
		return kind, "guest"
	case system == "":
		return "NA", "NA"
	case system == "kvm" && role == "host":
		return system, role
	}
	return "", ""
}

// hypervisor tries the firmware's names in Ansible's order.
func hypervisor(product, vendor, bios string) string {
	switch {
	case slices.Contains([]string{"KVM", "KVM Server", "Bochs", "AHV"}, product):
		return "kvm"
	case vendor == "oVirt":
		return vendor
	case product == "VMware Virtual Platform", product == "VMware7,1":
		return "VMware"
	case product == "OpenStack Compute", product == "OpenStack Nova":
		return "openstack"
	case bios == "Xen":
		return "xen"
	case bios == "innotek GmbH":
		return "virtualbox"
	case slices.Contains([]string{"Amazon EC2", "DigitalOcean", "Hetzner"}, bios),
		slices.Contains([]string{"QEMU", "Amazon EC2", "DigitalOcean", "Google", "Scaleway", "Nutanix"}, vendor):
		return "kvm"
	}
	return ""
}
