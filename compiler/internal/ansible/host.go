// Package ansible gives templates Ansible's facts and magic variables, made from the node's facts. One that Ansible
// would define and that cannot be made here is an error and not undefined, so that no default hides the difference.
package ansible

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/node"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Attributes is the part of node.Node that facts are read from.
type Attributes interface {
	Find(path []string, at diag.Pos) (v any, depth int, err error)
}

// Host is the machine as Ansible describes it.
type Host struct {
	Node  Attributes
	Run   node.ThisRun
	World world.World
}

var (
	magicVariables = strings.Fields(`hostvars groups group_names play_hosts inventory_dir inventory_file playbook_dir role_name role_names
		role_path role_uuid vars environment template_host template_path template_mtime template_uid template_run_date template_destpath
		template_fullpath ansible_version ansible_check_mode ansible_diff_mode ansible_forks ansible_verbosity ansible_config_file
		ansible_inventory_sources ansible_play_batch ansible_play_hosts ansible_play_hosts_all ansible_play_name ansible_play_role_names
		ansible_role_name ansible_role_names ansible_dependent_role_names ansible_collection_name ansible_playbook_python ansible_run_tags
		ansible_skip_tags ansible_search_path ansible_connection ansible_host ansible_ssh_host`)
	// otherFacts are those that Ansible gathers on Linux, and gatherers lacks.
	otherFacts = strings.Fields(`apparmor bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version
		chassis_asset_tag chassis_serial chassis_vendor chassis_version cmdline date_time device_links devices distribution_file_parsed
		distribution_file_path distribution_file_variety distribution_minor_version dns effective_group_id effective_user_id env
		fibre_channel_wwn fips form_factor hostnqn is_chroot iscsi_iqn loadavg lvm machine_id memory_mb mounts nodename proc_cmdline processor
		processor_nproc product_name product_serial product_uuid product_version python python_version real_group_id real_user_id selinux
		selinux_python_present system_capabilities system_capabilities_enforced system_vendor uptime_seconds user_dir user_gecos user_gid
		user_id user_shell user_uid userspace_architecture virtualization_tech_guest virtualization_tech_host
		gather_subset module_setup`)
)

// errUnknown is what a fact gives when this host's facts do not settle its value.
var errUnknown = errors.New("has a value in Ansible that is not known here; pass it in variables, or set it in a vars file")

// Variable implements jinja.Options.Host.
func (h *Host) Variable(name string, ownFacts bool) (v any, found bool, err error) {
	fact, isFact := strings.CutPrefix(name, "ansible_")
	switch {
	case name == "inventory_hostname", name == "inventory_hostname_short":
		v, err = h.Run.Read([]string{"node_name"}, diag.Pos{})
		if text, _ := v.(string); name != "inventory_hostname" {
			v, _, _ = strings.Cut(text, ".")
		}
		return v, true, err
	case slices.Contains(magicVariables, name):
		return nil, true, fmt.Errorf("%s %w", name, errUnknown)
	case !isFact || ownFacts:
		return nil, false, nil
	case fact == "facts":
		return allFacts{h}, true, nil
	}
	return h.fact(fact)
}

func (h *Host) fact(name string) (v any, found bool, err error) {
	r := &reader{Host: h}
	switch gather := gatherers[name]; {
	case gather != nil:
		v, found = gather(r), true
	case slices.Contains(otherFacts, name), strings.HasPrefix(name, "ssh_host_key_"):
		found = true
	default:
		v, found = r.device(name)
	}
	if r.err == nil && found && (v == nil || v == "" && name != "domain") {
		r.err = fmt.Errorf("ansible_%s %w", name, errUnknown)
	}
	return v, found, r.err
}

// allFacts is ansible_facts.
type allFacts struct{ *Host }

func (f allFacts) Get(key string) (any, bool, error) {
	// This is the one fact that keeps its prefix.
	switch key {
	case "local":
		return nil, false, nil
	case "ansible_local":
		key = "local"
	}
	return f.fact(key)
}

func (allFacts) Keys() ([]string, error) {
	return nil, fmt.Errorf("the whole of ansible_facts %w", errUnknown)
}

// partial is a map of facts. Its nil entries are those that are not known here.
type partial struct {
	name   string
	fields map[string]any
}

// Keys refuses a map with unknown entries, since Ansible may not have them at all.
func (p partial) Keys() ([]string, error) {
	for _, v := range p.fields {
		if v == nil {
			return nil, fmt.Errorf("the whole of ansible_%s %w", p.name, errUnknown)
		}
	}
	return value.Keys(p.fields), nil
}

func (p partial) Get(key string) (any, bool, error) {
	v, found := p.fields[key]
	if found && v == nil {
		return nil, true, fmt.Errorf("ansible_%s.%s %w", p.name, key, errUnknown)
	}
	return v, found, nil
}

// reader reads the node's facts, and keeps the first failure.
type reader struct {
	*Host
	err error
}

func (r *reader) get(path ...string) any {
	v, depth, err := r.Node.Find(path, diag.Pos{})
	if r.err == nil {
		r.err = err
	}
	if depth < len(path) {
		return nil
	}
	return v
}

func (r *reader) text(path ...string) string {
	text, _ := r.get(path...).(string)
	return text
}

func (r *reader) fields(path ...string) map[string]any {
	fields, _ := r.get(path...).(map[string]any)
	return fields
}
