package versions

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"agentd/agent/internal/private"
	"agentd/compiler/trust"
)

const tooLarge = "larger than 64 MiB"

func unread(name, what string) string {
	return fmt.Sprintf("the plan does not read %s: it is %s", name, what)
}

// withhold puts a link that cannot be followed in the place of a file.
func (p *Pair) withhold(folder, name, what string) error {
	p.Warn(unread(name, what))
	path := filepath.Join(folder, name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(filepath.Join(p.scratch, withheldName), path)
}

// screen withholds a copy's keys and the links that leave it, and puts the content of LFS files in place.
func (p *Pair) screen(folder string, g *repository) error {
	var links []string
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(folder, path) // folder holds path
		if entry.Type() != fs.ModeSymlink {
			return p.screenFile(folder, name, g)
		}
		target, err := os.Readlink(path)
		if target != filepath.Join(p.scratch, withheldName) {
			links = append(links, name)
		}
		// An absolute link into the repo means this version of it.
		if inner, inRepo := strings.CutPrefix(target, p.repo+"/"); inRepo {
			return errors.Join(os.Remove(path), os.Symlink(folder+"/"+inner, path))
		}
		return err
	})
	if err != nil {
		return err
	}
	confined := trust.Confined(folder)
	for _, name := range links {
		if confined.Excludes(filepath.Join(folder, name)) {
			if err := p.withhold(folder, name, "a link that leads out of the repo"); err != nil {
				return err
			}
		}
	}
	return nil
}

var lfsPointer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\s*$`)
})

func (p *Pair) screenFile(folder, name string, g *repository) error {
	path := filepath.Join(folder, name)
	if info, err := os.Lstat(path); err != nil || info.Size() >= private.LargestKeyFile {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if private.HoldsKey(content) {
		return p.withhold(folder, name, private.Key)
	}
	pointer := lfsPointer().FindSubmatch(content)
	if pointer == nil {
		return nil
	}
	digest := string(pointer[1])
	for _, place := range []string{filepath.Join(g.common, "lfs/objects", digest[:2], digest[2:4], digest), filepath.Join(p.repo, name)} {
		if content, ok := readDirect(place); ok && fmt.Sprintf("%x", sha256.Sum256(content)) == digest {
			return os.WriteFile(path, content, 0o600)
		}
	}
	p.Warn(fmt.Sprintf("the plan compares %s by its Git LFS pointer; to compare its content, run `git lfs fetch` for both versions", name))
	return nil
}
