package converger

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// A type's wants say what ends up on the host. The reviewer of an edit must also see these properties, which they leave out.
var (
	// means say how a resource gets there, so an edit of one makes nothing act.
	means = propertySet(`verify atomic_update manage_symlink_source force_unlink backup files_backup ignore_missing recursive timeout
		start_command stop_command restart_command reload_command status_command init_command supports priority run_levels parameters
		allow_downgrade default_release overwrite_config_files flush_cache response_file response_file_variables clear_sources
		include_default_source keyserver key_proxy cache_rebuild make_cache clean_metadata headers ssl_verify_mode http_options
		http_retry_count http_retry_delay use_conditional_get use_etag use_last_modified manage_home system non_unique force
		health health_retries health_delay triggers_reload visudo_binary ignore_error service.pattern service.options remote_file.source archive_file.mode
		package.options apt_package.options dnf_package.options yum_package.options dpkg_package.options gem_package.options
		package.source dnf_package.source yum_package.source package.arch dnf_package.arch yum_package.arch
		mount.options mount.fstype git.repository git.revision git.depth git.user git.group git.environment git.ssh_wrapper`)
	// targets say which file or account it manages.
	targets = propertySet(`user.username group_name cron_name repo_name repositoryid reposdir filename config_prefix conf_dir load_dir unload_dir
		unit_name drop_in systemd_unit.user ssh_authorized_key.user apt_preference.package_name`)
)

// properties holds, by the name of a property, the types for which it counts. "" is every type.
type properties map[string][]string

func propertySet(list string) func() properties {
	return sync.OnceValue(func() properties {
		set := properties{}
		for _, entry := range strings.Fields(list) {
			dot := strings.Index(entry, ".")
			set[entry[dot+1:]] = append(set[entry[dot+1:]], entry[:max(dot, 0)])
		}
		return set
	})
}

func (set properties) has(t *resource.Type, property string) bool {
	return slices.ContainsFunc(set[property], func(name string) bool { return name == "" || name == t.Name })
}

// noteUnwanted adds the means and targets among values, unless a want has said the same.
func (r *Request) noteUnwanted(values []resource.Given) {
	for _, given := range values {
		isMeans := means().has(r.Type, given.Property.Name)
		if !isMeans && !targets().has(r.Type, given.Property.Name) || r.isImplied(given) {
			continue
		}
		s := Setting{Property: given.Property.Name, Value: withoutPassword(settingText(given.Value)), Latent: isMeans}
		isWanted := func(other Setting) bool { return other.Value == s.Value }
		if _, isText := value.String(given.Value); isText && slices.Contains([]string{"repository", "revision", "source", "unit_name"}, s.Property) && slices.ContainsFunc(r.Settings, isWanted) {
			continue
		}
		var code []string
		for _, item := range value.List(given.Value) {
			if f, ok := item.(value.Sourced); ok {
				code = append(code, f.Source())
			}
		}
		if code != nil {
			s.Value, s.Opaque = lines(append(code, s.Value)), true
		}
		r.Settings = add(r.Settings, s)
	}
}

// noteOptions adds those that say what a failure leads to.
func (r *Request) noteOptions(options resource.Options) {
	if options.Retries > 0 {
		r.Settings = add(r.Settings, Setting{Property: "retries", Value: value.Show(int64(options.Retries)), Latent: true})
		r.Settings = add(r.Settings, Setting{Property: "retry_delay", Value: options.RetryDelay.String(), Latent: true})
	}
	if options.IgnoreFailure {
		r.Settings = add(r.Settings, Setting{Property: "ignore_failure", Value: "true", Latent: true})
	}
}

// isImplied reports whether a property has the value that it would have if it were left out.
func (r *Request) isImplied(given resource.Given) bool {
	return value.Equal(given.Value, given.Property.Default) || given.Property.IsName && value.Equal(given.Value, r.Name)
}

func settingText(v any) string {
	if text, isText := value.String(v); isText {
		return text
	}
	return value.Show(v)
}

// withoutPassword masks the one in a URL, as a run does.
func withoutPassword(text string) string {
	if address, err := url.Parse(text); err == nil && address.User != nil {
		return address.Redacted()
	}
	return text
}
