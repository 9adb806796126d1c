package catalog

import "strings"

func chefPackages() map[string]Type {
	const (
		common  = "package_name version options timeout "
		debian  = "response_file_variables "
		apt     = debian + "default_release overwrite_config_files "
		basic   = "install upgrade remove purge"
		locking = basic + " lock unlock"
	)
	rules := map[string]rule{
		"flush_cache": drop("each change empties the cache"),
		"environment": refuse("a package manager gets no variables of its own here; set them for the agent, or use options"),
	}
	lacks := map[string]string{"reconfig": "run dpkg-reconfigure with execute", "flush_cache": "leave it out, since each change empties the cache"}
	manager := func(same, actions string) Type {
		t := Type{same: common + same, actions: actions, rules: rules, lacks: lacks}
		if strings.Contains(same, debian) {
			t.rules = with(rules, map[string]rule{"response_file": responseFile})
		}
		return t
	}
	optional := unlessOff(keep)
	return map[string]Type{
		"package":         manager(apt+"arch source allow_downgrade", locking),
		"apt_package":     manager(apt, locking),
		"dpkg_package":    manager(debian+"source allow_downgrade", basic),
		"dnf_package":     manager("arch source allow_downgrade", locking),
		"yum_package":     manager("arch source allow_downgrade", locking),
		"gem_package":     manager("source gem_binary clear_sources include_default_source", basic),
		"build_essential": {Name: "package", actions: "install", complete: compilers},
		"apt_update":      {same: "frequency", actions: "periodic update"},
		"apt_preference":  {same: "package_name glob pin pin_priority", actions: "add remove"},
		"apt_repository": {same: "repo_name uri components trusted deb_src options signed_by cache_rebuild", actions: "add remove", rules: map[string]rule{
			"arch": optional, "key": optional, "key_proxy": optional, "keyserver": optional, "cookbook": optional,
			"distribution": when([]string{"", "false", "nil"}, refuse(`a flat repository needs a distribution that ends in / here, such as "./"`), keep),
			"cache_rebuild_ignore_failure": when([]string{"false"}, drop("a failed fetch always fails the resource"),
				refuse("a failed fetch fails the resource here; set ignore_failure")),
		}},
		"yum_repository": {
			same: "repositoryid description baseurl url>baseurl mirrorlist metalink enabled gpgcheck gpgkey keyurl>gpgkey repo_gpgcheck exclude " +
				"includepkgs priority cost enablegroups fastestmirror_enabled metadata_expire max_retries timeout throttle skip_if_unavailable " +
				"proxy proxy_username proxy_password username password sslverify sslcacert sslclientcert sslclientkey failovermethod " +
				"http_caching keepalive mirrorlist_expire report_instanceid options reposdir make_cache clean_metadata",
			actions: "create delete makecache add remove", rules: map[string]rule{"mode": convert(Mode)},
		},
	}
}

// compilers lists what build_essential installs. Debian's ncurses-dev is only another name for libncurses-dev.
func compilers(d Declaration) ([]Addition, string) {
	if !d.Name.Literal || d.Name.Text == "" {
		return nil, `package needs a name; write package("build-essential"), or list the compilers that you need`
	}
	return []Addition{{"package_name", `node.platform_family == "debian" ? ` +
		`["autoconf", "binutils-doc", "bison", "build-essential", "flex", "gettext", "libncurses-dev"] : ` +
		`["autoconf", "bison", "flex", "gcc", "gcc-c++", "gettext", "kernel-devel", "m4", "make", "ncurses-devel", "patch"]`}}, ""
}

// responseFile may name a template or a file.
func responseFile(v Value) Property {
	if v.Literal && !strings.HasSuffix(v.Text, ".erb") {
		return Property{}
	}
	return Property{Conversion: TemplateName}
}

func chefSystem() map[string]Type {
	const (
		cron    = "command minute hour day month weekday user mailto path home shell environment "
		control = "enable disable start stop restart reload mask unmask"
	)
	optional, elsewhere := unlessOff(keep), drop("Chef does not use it under systemd")
	cronRules := map[string]rule{"time_out": refuse("Chef's time_out runs timeout without the command; write timeout into the command")}
	return map[string]Type{
		"service": {same: "service_name supports user timeout pattern init_command", actions: control, rules: map[string]rule{
			"start_command": optional, "stop_command": optional, "restart_command": optional, "reload_command": optional, "status_command": optional,
			"priority": elsewhere, "run_levels": elsewhere, "parameters": elsewhere, "options": elsewhere,
			"provider": when([]string{"Chef::Provider::Service::Systemd", "::Chef::Provider::Service::Systemd"}, drop("systemd is the default"),
				refuse("services are systemd's here; for another kind give init_command, or start_command and the like")),
		}},
		"systemd_unit": {
			same:    "unit_name content user triggers_reload verify",
			actions: control + " create delete try_restart reload_or_restart reload_or_try_restart reenable preset revert",
			complete: func(d Declaration) ([]Addition, string) {
				return addIf(d.has("content") && !d.Properties["content"].Literal, "as_written", "true"), ""
			},
		},
		"cron": {same: cron + "time", actions: "create delete", rules: cronRules, complete: completeCron("mailto", "path", "home", "shell", "environment")},
		"cron_d": {
			same: cron + "cron_name predefined_value random_delay comment", actions: "create create_if_missing delete", complete: completeCron("command"),
			rules: map[string]rule{"mode": convert(Mode), "time_out": drop("Chef's cron_d does not use it")},
		},
		"user": {
			same:    "username uid gid group>gid comment home shell manage_home system non_unique force password expire_date inactive",
			actions: "create remove modify manage lock unlock",
			rules:   map[string]rule{"salt": drop("only macOS uses it"), "iterations": drop("only macOS uses it")},
		},
		"group": {
			same: "group_name gid members users>members excluded_members append system non_unique", actions: "create remove modify manage",
			rules: map[string]rule{"comment": drop("Linux keeps no comment on a group")},
		},
		"sudo": {
			same: "filename users user>users groups group>groups commands host runas nopasswd noexec setenv defaults command_aliases " +
				"env_keep_add env_keep_subtract variables config_prefix visudo_binary",
			actions: "create install>create delete remove>delete", rules: map[string]rule{"template": convert(TemplateName)},
			complete: func(d Declaration) ([]Addition, string) { return adoptIf(!d.only("delete", "remove")), "" },
		},
		"sysctl": {same: "key value ignore_error comment conf_dir", actions: "apply remove",
			complete: func(d Declaration) ([]Addition, string) { return adoptIf(!d.only("remove")), "" }},
		"mount": {
			same: "mount_point device device_type fstype options dump pass supports", actions: "mount umount unmount remount enable disable",
			rules: map[string]rule{"fsck_device": drop("only Solaris uses it"), "enabled": drop("only the action enable writes to /etc/fstab")},
		},
		"hostname": {
			same: "hostname fqdn aliases", actions: "set",
			rules: map[string]rule{
				"ipaddress":      when([]string{"nil"}, refuse(`write ipaddress: "" to leave /etc/hosts alone`), keep),
				"windows_reboot": drop("only Windows uses it"),
			},
			complete: func(d Declaration) ([]Addition, string) {
				_, address := d.Properties["ipaddress"]
				return append(addIf(!address, "ipaddress", "node.ipaddress"), addIf(!d.has("compile_time"), "compile_time", "true")...), ""
			},
		},
		"kernel_module": {same: "modname options load_dir unload_dir", actions: "install uninstall blacklist disable enable load unload"},
		"timezone":      {same: "timezone", actions: "set"},
		"reboot":        {same: "reason delay_mins", actions: "request_reboot reboot_now cancel"},
	}
}

// adoptIf is for a type that spells its file otherwise than Chef does.
func adoptIf(needed bool) []Addition { return addIf(needed, "adopt", "true") }

// completeCron takes the properties with which Chef's text differs from ours.
func completeCron(respelled ...string) func(Declaration) ([]Addition, string) {
	return func(d Declaration) ([]Addition, string) {
		command := d.Properties["command"]
		barePercent := !command.Literal || strings.Contains(strings.ReplaceAll(command.Text, `\%`, ""), "%")
		writes := d.has("command") && !d.only("delete")
		return append(addIf(writes && barePercent, "escape_percent", "false"), adoptIf(writes && d.has(respelled...))...), ""
	}
}
