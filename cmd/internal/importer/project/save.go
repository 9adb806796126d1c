package project

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Holds reports whether a path, which need not exist, is the source's folder or below it.
func (p *Project) Holds(name string) bool {
	source, err := os.Stat(p.Source)
	whole, _ := filepath.Abs(name)
	for resolved := false; err == nil; whole = filepath.Dir(whole) {
		if there, missing := filepath.EvalSymlinks(whole); !resolved && missing == nil {
			whole, resolved = there, true
		}
		if info, missing := os.Stat(whole); missing == nil && os.SameFile(info, source) {
			return true
		}
		if whole == filepath.Dir(whole) {
			break
		}
	}
	return false
}

// Save writes the result into a folder.
func (p *Project) Save(folder string) error {
	if err := errors.Join(p.clashes...); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// A Root keeps a copied link from leading a later file out of the folder.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range p.keptFolders {
		if err := root.MkdirAll(name, 0o777); err != nil {
			return err
		}
	}
	for name, o := range p.outputs {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if o.from == "" {
			err = root.WriteFile(name, []byte(o.text), 0o666)
		} else {
			err = p.copyFile(o, root, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) copyFile(o output, root *os.Root, to string) error {
	from := filepath.Join(p.Source, o.from)
	if link, err := os.Readlink(from); err == nil && o.text == "" {
		// A relative link that leaves the source would lead somewhere else from the result.
		if !filepath.IsAbs(link) && !filepath.IsLocal(filepath.Join(filepath.Dir(o.from), link)) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(from))
			if err != nil {
				return err
			}
			link = filepath.Join(folder, link)
		}
		return root.Symlink(link, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return fmt.Errorf("%w; mend that, empty %s, and import again", err, root.Name())
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	copied, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	var content io.Reader = source
	if o.text != "" {
		content = strings.NewReader(o.text)
	}
	_, err = io.Copy(copied, content)
	return errors.Join(err, copied.Close())
}
