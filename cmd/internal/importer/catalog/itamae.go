package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var itamaeCommon = sync.OnceValue(func() map[string]rule {
	return map[string]rule{
		"action": convert(Actions), "only_if": convert(Guard), "not_if": convert(Guard),
		"notifies": convert(Notification), "subscribes": convert(Notification),
		"user": when([]string{"root", "nil"}, drop("the agent runs as root"),
			refuse("itamae does all of this resource's work, and asks its guards, as that user; give owner and group instead")),
		"cwd":    refuse("only commands have a working folder here; write whole paths, in the guards too"),
		"verify": refuse("itamae's verify runs after the resource, in every run; use execute, or a file's verify with %{path}"),
	}
})

var itamaeTypes = sync.OnceValue(func() map[string]Type {
	const file = "path owner group mode sensitive "
	atomic := drop("mitamae has this, and every write is atomic here")
	edit := map[string]rule{"block": convert(EditBlock), "atomic_update": atomic}
	copied := func(name, same string, source Conversion) Type {
		return Type{
			Name: name, same: file + same, actions: "create delete", rules: map[string]rule{"source": convert(source), "atomic_update": atomic},
			lacks: map[string]string{"edit": "edit it with file"}, complete: privateOnWrite,
		}
	}
	topOnly := refuse("itamae sets this on the top folder alone, and here it reaches those below; set it with directory")
	return map[string]Type{
		"file": {same: file + "content", actions: "create delete edit", rules: edit, complete: func(d Declaration) ([]Addition, string) {
			if !d.has("content") {
				return nil, ""
			}
			return privateOnWrite(d)
		}},
		"template":    copied("template", "variables", RecipeTemplate),
		"remote_file": copied("cookbook_file", "", RecipeFile),
		"http_request": {
			Name: "remote_file", same: file + "url>source headers", actions: "get>create", complete: privateOnWrite,
			lacks: map[string]string{"post": "save the answer with curl in execute", "put": "save the answer with curl in execute"},
		},
		"directory": {same: "path owner group mode", actions: "create delete", complete: always("recursive", "true")},
		"remote_directory": {
			same: "path", actions: "create delete",
			rules: map[string]rule{"source": convert(RecipeFolder), "mode": topOnly, "owner": topOnly, "group": topOnly},
			complete: func(d Declaration) ([]Addition, string) {
				if d.has("notifies") {
					return nil, "itamae's remote_directory notifies in every run, and ours on a change; see that this is enough, and add purge: true"
				}
				return []Addition{{"purge", "true"}}, ""
			},
		},
		"link": {same: "link>target_file to force", actions: "create", complete: func(d Declaration) ([]Addition, string) {
			return addIf(!d.has("force"), "force", "false"), ""
		}},
		"execute": {same: "command user cwd", actions: "run", complete: func(d Declaration) ([]Addition, string) {
			return addIf(d.has("user") && !strings.HasPrefix(d.Properties["cwd"].Text, "/"), "start_in_home", "true"), ""
		}},
		"local_ruby_block": {Name: "block", actions: "run", rules: map[string]rule{"block": convert(Block)}, complete: func(d Declaration) ([]Addition, string) {
			if d.has("notifies") {
				return nil, "itamae's local_ruby_block never notifies, and block always does; leave notifies out"
			}
			return nil, ""
		}},
		"package":     {same: "name>package_name version options", actions: "install remove"},
		"gem_package": {same: "package_name version options source gem_binary", actions: "install upgrade uninstall>remove"},
		"service": {same: "name>service_name", actions: "start stop restart reload enable disable", rules: map[string]rule{
			"provider": when([]string{"systemd", "nil"}, drop("systemd is the default"),
				refuse("services are systemd's here; for another kind give init_command, or start_command and the like")),
		}},
		"user":  {same: "username uid gid home shell password system_user>system create_home>manage_home", actions: "create"},
		"group": {same: "groupname>group_name gid", actions: "create"},
		"git": {
			same: "destination repository depth user recursive>enable_submodules", actions: "sync",
			rules: map[string]rule{"revision": fixedRevision}, complete: completeItamaeGit,
		},
	}
})

// privateOnWrite keeps the mode of the temporary file that itamae moves into place.
func privateOnWrite(d Declaration) ([]Addition, string) {
	return addIf(!d.has("mode") && !d.only("delete", "edit"), "mode_on_write", `"0600"`), ""
}

var commitOrVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9a-f]{40}|v?[0-9]+(\.[0-9]+)+)$`) })

func fixedRevision(v Value) Property {
	if v.Literal && commitOrVersion().MatchString(v.Text) {
		return Property{}
	}
	return Property{Unported: "itamae stays where a branch was when it cloned, and here a branch is followed; keep revision if that is meant, or give a commit"}
}

func completeItamaeGit(d Declaration) ([]Addition, string) {
	destination, given := d.Properties["destination"]
	if !given {
		destination = d.Name
	}
	if d.has("user") && destination.Text != "" && destination.Text[0] != '/' {
		return nil, "itamae starts a relative destination from the user's home; write the whole path"
	}
	return slices.Concat([]Addition{{"checkout_branch", `"deploy"`}}, addIf(d.has("user") && d.CommandGuard, "guards_inherit", "true")), ""
}
