package versions

import (
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// encrypting matches the names that git-crypt, transcrypt, git-agecrypt, sops and their kin give their filters.
var encrypting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)crypt|secret|sops|vault|gpg|strongbox|openssl|\bage\b`)
})

// WithholdEncrypted is for copies that were made from the working tree of repo, if that is in git.
func (p *Pair) WithholdEncrypted(ctx context.Context, repo string) error {
	repo, err := realPath(repo)
	if err != nil {
		return err
	}
	if g, _ := findGit(ctx, repo); g != nil { // Outside git there are no filters.
		return p.withholdEncrypted(g, true)
	}
	return nil
}

// copiedWhole matches the files that a cookbook copies without parsing them.
var copiedWhole = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^cookbooks/[^/]+/files/`) })

// withholdEncrypted keeps from both versions each file that git stores encrypted. The working tree has its plain
// text, which a plan would show to people who have no key. A commit has bytes that would not parse, but which tell
// whether a copy of the file changes.
func (p *Pair) withholdEncrypted(g *repository, isPlain bool) error {
	for _, folder := range []string{p.From, p.To} {
		var paths strings.Builder
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				paths.WriteString(filepath.Join(g.inner, path[len(folder):]) + "\x00")
			}
			return err
		})
		if err != nil {
			return err
		}
		answers, err := g.output(paths.String(), "check-attr", "-z", "--stdin", "filter")
		if err != nil {
			return err
		}
		// Each answer is a path, the attribute and its value.
		for fields := strings.Split(answers, "\x00"); len(fields) >= 3; fields = fields[3:] {
			name, _ := filepath.Rel(g.inner, fields[0]) // It was joined to that.
			if !encrypting().MatchString(fields[2]) || !isPlain && copiedWhole().MatchString(name) {
				continue
			}
			if err := p.withhold(folder, name, "encrypted in git, so an edit of it does not show"); err != nil {
				return err
			}
		}
	}
	return nil
}
