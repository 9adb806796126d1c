package ruby

import (
	"path"
	"slices"
	"strings"
)

// fileJoin leaves dots and doubled slashes as they are, except where two parts meet.
func fileJoin(c *call) any {
	var path string
	for i, item := range c.flatten(nil, c.args, many, 0) {
		switch part := as[string](c, item); {
		case i == 0 || strings.HasSuffix(path, "/") && !strings.HasPrefix(part, "/"):
			path += part
		case strings.HasPrefix(part, "/"):
			path = strings.TrimRight(path, "/") + part
		default:
			path += "/" + part
		}
		c.text(len(path))
	}
	return path
}

func lastName(path string) string {
	trimmed := strings.TrimRight(path, "/")
	if trimmed == "" {
		return path[:min(1, len(path))]
	}
	return trimmed[strings.LastIndex(trimmed, "/")+1:]
}

func basename(c *call) any {
	name, suffix := lastName(c.string(0)), as[string](c, c.optional(1, ""))
	if suffix == ".*" {
		suffix = extname(name)
	}
	return pick(name == suffix, name, strings.TrimSuffix(name, suffix))
}

func extname(path string) string {
	name := strings.TrimLeft(lastName(path), ".")
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		return name[dot:]
	}
	return ""
}

func dirname(path string) string {
	relative := strings.Trim(path, "/")
	folder := strings.TrimRight(relative[:strings.LastIndex(relative, "/")+1], "/")
	if strings.HasPrefix(path, "/") {
		return "/" + folder
	} else if folder == "" {
		return "."
	}
	return folder
}

// visible makes what glob found for a pattern into what Dir.glob would give. A third argument is the base that the pattern starts with.
func visible(c *call) any {
	pattern := c.string(1)
	fixed := pattern[:strings.LastIndex(pattern[:strings.IndexAny(pattern+"*", `*?[\`)], "/")+1]
	rest := pattern[len(fixed):]
	if !path.IsAbs(pattern) || strings.Contains(pattern, "{") || strings.Contains(pattern, "[!") || strings.Contains("/"+rest+"/", "/../") || strings.Contains(pattern+"/", "/.*/") {
		c.fail("Ruby reads the pattern %q in another way; start it with a slash, and write it without braces, [!, .* and ..", pattern)
	}
	wanted := strings.Split(path.Clean(pattern), "/")
	found := slices.DeleteFunc(c.items(c.args[0]), func(item any) bool {
		for i, name := range strings.Split(path.Clean(as[string](c, item)), "/") {
			if i < len(wanted) && strings.HasPrefix(name, ".") && !strings.HasPrefix(wanted[i], ".") {
				return true
			}
		}
		return false
	})
	for i, item := range found {
		// Ruby keeps the pattern's own spelling, such as a doubled slash.
		name := as[string](c, item)
		if !strings.HasPrefix(name, fixed) {
			name = fixed + strings.TrimPrefix(name, strings.TrimSuffix(path.Clean(fixed), "/")+"/")
		}
		if c.has(2) {
			name = strings.TrimPrefix(name, c.string(2)+"/")
		}
		found[i] = name
	}
	return found
}
