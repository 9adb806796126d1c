package filters

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

// These follow Python's os.path, which unlike Go's path does not clean: the base of "a/" is "".
func addPaths(t py.Table) {
	t.Add("basename", onText(py.Changing(baseName)))
	t.Add("dirname", onText(py.Changing(func(path string) string {
		folder := strings.TrimSuffix(path, baseName(path))
		return cmp.Or(strings.TrimRight(folder, "/"), folder)
	})))
	t.Add("splitext", onText(func(path string, _ *py.Args) (any, error) {
		name, extension := strings.TrimLeft(baseName(path), "."), ""
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			extension = name[dot:]
		}
		return py.NewTuple(strings.TrimSuffix(path, extension), extension), nil
	}))
	t.Add("relpath start", onText(relativePath))
	t.Add("path_join", joinPath)
}

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

func joinPath(subject any, _ *py.Args) (any, error) {
	if path, ok := py.Text(subject); ok {
		return path, nil
	}
	if !py.IsList(subject) {
		return nil, py.Mismatch("a list or string", subject)
	}
	items, err := py.Items(subject)
	var path []byte
	for i := 0; i < len(items) && err == nil; i++ {
		part, ok := py.Text(items[i])
		switch {
		case !ok:
			return nil, py.Mismatch("strings", items[i])
		case strings.HasPrefix(part, "/"):
			path = path[:0]
		case len(path) > 0 && path[len(path)-1] != '/':
			path = append(path, '/')
		}
		path = append(path, part...)
		err = py.CheckText(len(path))
	}
	return string(path), err
}

func relativePath(path string, a *py.Args) (any, error) {
	start := a.Text("start", "")
	if path == "" || filepath.IsAbs(path) != filepath.IsAbs(start) {
		return nil, errors.New("the path and start must both be absolute or both relative, since the result would depend on the working folder")
	}
	return filepath.Rel(start, path)
}
