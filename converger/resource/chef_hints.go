package resource

// chefPropertyHint says what to do about a property of Chef or itamae that a built-in type lacks. It is "" for any other.
func chefPropertyHint(key string) string {
	switch key {
	case "user", "cwd":
		return "; unlike in itamae, only commands take user and cwd, so give a file an owner and a whole path"
	case "guard_interpreter":
		return "; a guard is a line for sh, so call another interpreter in it"
	case "env":
		return "; write environment"
	case "login", "default_env":
		return "; a command's user brings that user's groups and HOME, and environment sets the rest"
	case "live_stream":
		return "; leave it out, since it changes only Chef's log"
	case "helper", "helpers":
		return "; pass the values in variables, or write a macro in the template"
	case "local":
		return "; a template comes from a cookbook, so move it into the templates folder"
	case "provider":
		return "; declare the type that you mean, such as apt_package"
	case "supports":
		return "; leave it out, or give what it lists as properties"
	case "delayed_action":
		return `; give it action: "nothing", and notify it`
	case "lazy":
		return "; give the value itself as func() { return … }"
	case "inherits", "rights", "deny_rights", "elevated":
		return "; it is for Windows, so leave it out"
	}
	return ""
}
