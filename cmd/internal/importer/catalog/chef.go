package catalog

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var chefCommon = sync.OnceValue(func() map[string]rule {
	return map[string]rule{
		"action": convert(Actions), "only_if": convert(Guard), "not_if": convert(Guard),
		"notifies": convert(Notification), "subscribes": convert(Notification),
		"retries": keep, "retry_delay": keep, "sensitive": keep, "compile_time": keep,
		"ignore_failure":    when([]string{"quiet"}, refuse("a failure is always shown here; write ignore_failure: true"), keep),
		"provider":          refuse("there are no providers here; use the type that does the job, such as apt_package"),
		"guard_interpreter": refuse("a guard is always a line for /bin/sh here; call the interpreter in it, as in bash -c '…'"),
		"delayed_action":    refuse("a resource cannot notify itself here; notify it from a notify_group whose action is run"),
	}
})

var chefTypes = sync.OnceValue(func() map[string]Type {
	all := map[string]Type{}
	for _, group := range []map[string]Type{chefFiles(), chefCommands(), chefPackages(), chefSystem()} {
		for name, t := range group {
			all[name] = t
		}
	}
	for names, advice := range chefLacking() {
		for name := range strings.FieldsSeq(names) {
			all[name] = Type{Unported: "there is no type " + name + " here; " + advice}
		}
	}
	return all
})

func chefFiles() map[string]Type {
	const (
		file    = "path owner user>owner group atomic_update force_unlink manage_symlink_source "
		actions = "create create_if_missing delete touch"
	)
	backup := when([]string{"false", "0", "nil"}, drop("no copies are made here"),
		refuse("no backup copies are made here; leave it out, and find old content with agent history"))
	rules := map[string]rule{"mode": convert(Mode), "verify": convert(Verifier), "backup": backup}
	return map[string]Type{
		"file":          {same: file + "content", actions: actions, rules: rules},
		"cookbook_file": {same: file + "source cookbook", actions: actions, rules: rules, complete: sourceFromName("")},
		"template": {same: file + "cookbook variables", actions: actions, complete: sourceFromName(".j2"), rules: with(rules, map[string]rule{
			"source":  convert(TemplateName),
			"local":   unlessOff(refuse("a template must be in a cookbook here; move it into templates/")),
			"helper":  refuse("templates have no helper methods here; pass the value in variables, or write a macro"),
			"helpers": refuse("templates have no helper modules here; pass the values in variables, or write macros"),
		})},
		"remote_file": {
			same:    file + "checksum headers ssl_verify_mode use_conditional_get use_etag use_etags>use_etag use_last_modified http_options",
			actions: actions, rules: with(rules, map[string]rule{"source": downloadSource, "show_progress": drop("progress is always reported")}),
		},
		"directory": {same: "path owner user>owner group recursive", actions: "create delete", rules: map[string]rule{"mode": convert(Mode)}},
		"remote_directory": {
			same:    "path source cookbook owner user>owner group files_owner files_group overwrite purge recursive",
			actions: "create create_if_missing delete",
			rules:   map[string]rule{"mode": convert(Mode), "files_mode": convert(Mode), "files_backup": backup},
		},
		"link": {same: "target_file to link_type owner user>owner group", actions: "create delete", rules: map[string]rule{
			"mode": drop("a symbolic link has no mode on Linux"),
		}},
		"archive_file": {
			// Chef reads an integer mode here by its decimal digits, so Mode would be wrong. Ours refuses one.
			same:    "path destination extract_to>destination owner group mode overwrite strip_components options extract_options>options",
			actions: "extract",
		},
		"git": {
			same: "destination repository repo>repository revision branch>revision reference>revision remote additional_remotes " +
				"checkout_branch depth enable_checkout enable_submodules user group environment env>environment ssh_wrapper timeout",
			actions: "sync checkout export",
		},
	}
}

func downloadSource(v Value) Property {
	if strings.HasPrefix(v.Text, "ftp:") || strings.HasPrefix(v.Text, "sftp:") {
		return Property{Unported: "remote_file speaks only http, https and file here; use such a URL, or curl in execute"}
	}
	return Property{Conversion: Arguments}
}

// sourceFromName keeps Chef's default source, which comes from the resource's name. Ours comes from its path.
func sourceFromName(suffix string) func(Declaration) ([]Addition, string) {
	return func(d Declaration) ([]Addition, string) {
		switch {
		case d.has("source") || !d.has("path") || d.only("delete"):
			return nil, ""
		case !d.Name.Literal:
			return nil, "the default source comes from path here, and from the name in Chef; give source"
		}
		return []Addition{{"source", strconv.Quote(path.Base(d.Name.Text) + suffix)}}, ""
	}
}

func chefCommands() map[string]Type {
	const process = "user group cwd environment env>environment timeout returns creates "
	rules := map[string]rule{
		"umask":       convert(Mode),
		"login":       when([]string{"false"}, keep, refuse("a user's groups and HOME come by default here, but not Chef's PATH and SHELL; leave it out, and set those in environment")),
		"live_stream": drop("it changes only what Chef prints"),
		"default_env": unlessOff(refuse("nothing is added to PATH here; set PATH in environment")),
	}
	// Without login, Chef changes the user's number alone.
	login := func(d Declaration) []Addition {
		return addIf(d.has("user") && !d.has("login") && !d.Properties["user"].is("root", "0"), "login", "false")
	}
	script := func(name, interpreter string) Type {
		return Type{Name: name, same: process + "code flags interpreter", actions: "run", rules: rules, complete: func(d Declaration) ([]Addition, string) {
			return slices.Concat(
				addIf(interpreter != "" && !d.has("interpreter"), "interpreter", strconv.Quote(interpreter)),
				login(d),
				// Only the guards of execute inherit in Chef.
				addIf(d.CommandGuard && d.has("user", "group", "cwd", "environment", "env", "umask"), "guards_inherit", "false"),
			), ""
		}}
	}
	all := map[string]Type{
		"execute": {same: process + "command input", actions: "run", rules: rules,
			complete: func(d Declaration) ([]Addition, string) { return login(d), "" }},
		"bash":   script("bash", ""),
		"script": script("script", ""),
		"ruby_block": {Name: "block", actions: "run create>run", rules: map[string]rule{
			"block": convert(Block), "block_name": drop("Chef does not use it"),
		}},
		"http_request": {same: "url headers message", actions: "get head post put patch delete options"},
		"log":          {same: "message level", actions: "write"},
		"notify_group": {actions: "run"},
		"ohai":         {actions: "reload", rules: map[string]rule{"plugin": drop("all facts are gathered anew")}},
	}
	for _, interpreter := range []string{"csh", "ksh", "perl", "python", "ruby"} {
		all[interpreter] = script("script", interpreter)
	}
	return all
}

// chefLacking has the advice for Chef's types that are not here, by their names with blanks between.
func chefLacking() map[string]string {
	return map[string]string{
		"chef_gem chef_handler ohai_hint breakpoint chef_client_config chef_client_cron chef_client_systemd_timer " +
			"chef_client_trusted_certificate chef_vault_secret inspec_input inspec_waiver inspec_waiver_file_entry": "it serves Chef itself, so leave it out",
		"chef_sleep":   "run sleep with execute",
		"subversion":   "run svn with execute",
		"alternatives": "run update-alternatives with execute and a guard",
		"locale":       "write /etc/default/locale with file, and run locale-gen with execute",
		"swap_file":    "run mkswap and swapon with execute and a guard",
		"user_ulimit":  "write a file in /etc/security/limits.d",
		"rpm_package":  "use dnf_package with source",
		"cron_access cron_manage ssh_known_hosts_entry": "add the entry with line",
		"openssl_dhparam openssl_ec_private_key openssl_ec_public_key openssl_rsa_private_key openssl_rsa_key openssl_rsa_public_key " +
			"openssl_x509 openssl_x509_certificate openssl_x509_crl openssl_x509_request": "run openssl with execute and creates",
		"ifconfig route mdadm snap_package zypper_package zypper_repository pacman_package portage_package apk_package " +
			"rhsm_errata rhsm_errata_level rhsm_register rhsm_repo rhsm_subscription selinux_boolean selinux_fcontext selinux_install " +
			"selinux_login selinux_module selinux_permissive selinux_port selinux_state selinux_user": "run its tool with execute and a guard",
		"batch powershell_script registry_key windows_package windows_service windows_task windows_feature windows_env windows_path " +
			"chocolatey_package homebrew_package homebrew_cask homebrew_tap launchd dmg_package macos_userdefaults freebsd_package": "the agent is for Linux, so leave it out",
	}
}
