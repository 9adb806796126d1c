// Package versions copies two versions of a repo into a temporary folder, for a plan to compare.
//
// The repo may be a branch that nobody has read. So a copy holds only folders, regular files of a bounded size,
// and links that stay inside it. It has no .git, state folder or key. Making one runs no program but git, and git
// runs none. Nothing is written outside the temporary folder.
package versions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentd/agent/bundle"
	"agentd/agent/internal/private"
)

const (
	mostFiles   = 100_000
	largestCopy = 1 << 30
	// withheldName is a link to itself beside the copies. What a copy may not hold becomes a link to that, so that
	// reading it fails, where a missing file might silently count as empty.
	withheldName = "withheld"
)

// Pair is two versions of a repo. Close removes them.
type Pair struct {
	// From and To are absolute folders, with no link in their paths.
	From, To string

	scratch string
	// repo is the real path of the repo in its working tree, and is empty for bundles.
	repo   string
	warn   func(string)
	warned map[string]bool
}

func newPair(warn func(string)) (*Pair, error) {
	made, err := os.MkdirTemp("", "agentd-plan-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the plan: %w; check TMPDIR", err)
	}
	scratch, err := realPath(made)
	p := &Pair{From: filepath.Join(scratch, "from"), To: filepath.Join(scratch, "to"), scratch: scratch, warn: warn, warned: map[string]bool{}}
	if err == nil {
		err = os.Symlink(withheldName, filepath.Join(scratch, withheldName))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(made))
	}
	return p, nil
}

func realPath(path string) (string, error) {
	whole, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(whole)
}

// Close removes the copies.
func (p *Pair) Close() error { return os.RemoveAll(p.scratch) }

// Relative takes the temporary folders out of a message, so that its paths are the repo's.
func (p *Pair) Relative(text string) string {
	return strings.NewReplacer(p.From+"/", "", p.To+"/", "", p.From, "the repo", p.To, "the repo", p.scratch, "..").Replace(text)
}

// Warn gives each warning once, since most hold for both versions.
func (p *Pair) Warn(text string) {
	if text = p.Relative(text); !p.warned[text] {
		p.warned[text] = true
		p.warn(text)
	}
}

// OfBundles unpacks two bundles. A nil one is an empty repo.
func OfBundles(from, to bundle.Archive, warn func(string)) (*Pair, error) {
	p, err := newPair(warn)
	if err != nil {
		return nil, err
	}
	unpack := func(archive bundle.Archive, folder string) error {
		if archive == nil {
			return os.Mkdir(folder, 0o700)
		}
		return archive.Unpack(folder)
	}
	if err := cmp.Or(unpack(from, p.From), unpack(to, p.To)); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// OfGit copies the repo as it is at two refs. An empty from is HEAD, and an empty to is the working tree.
func OfGit(ctx context.Context, repo, from, to string, secret private.Paths, warn func(string)) (*Pair, error) {
	repo, err := realPath(repo)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no repo: %w; start in the folder that holds agentd.yaml, or name it with --repo", err)
	} else if err != nil {
		return nil, err
	}
	p, err := newPair(warn)
	if err != nil {
		return nil, err
	}
	p.repo = repo
	if err := p.fill(ctx, from, to, secret); err != nil {
		return nil, errors.Join(errors.New(p.Relative(err.Error())), p.Close())
	}
	return p, nil
}

func (p *Pair) fill(ctx context.Context, from, to string, secret private.Paths) error {
	g, err := findGit(ctx, p.repo)
	if err != nil {
		return err
	}
	ignored, err := g.ignored()
	if err != nil {
		return err
	}
	tree := &workingTree{ctx: ctx, pair: p, ignored: ignored, private: secret}
	older := &checkout{pair: p, folder: p.From}
	if err := older.ref(g, "--from", from); err != nil {
		return err
	}
	if err := older.addIgnoredOfSubmodules(ignored); err != nil {
		return err
	}
	if to != "" {
		err = (&checkout{pair: p, folder: p.To}).ref(g, "--to", to)
	} else if err = tree.copyTo(p.To); err == nil {
		err = older.adoptUnedited()
	}
	if err != nil {
		return err
	}
	for _, folder := range []string{p.From, p.To} {
		if err := tree.shareIgnored(folder); err != nil {
			return err
		}
		if err := p.screen(folder, g); err != nil {
			return err
		}
	}
	return p.withholdEncrypted(g, to == "")
}

// budget counts what goes into a copy.
type budget struct {
	files int
	size  int64
}

func (b *budget) add(name string, size int64) error {
	b.files++
	if b.size += size; b.files > mostFiles || b.size > largestCopy {
		return fmt.Errorf("at %s, the repo passes the 100,000 files or 1 GiB that a plan can compare; have git ignore what recipes do not need", name)
	}
	return nil
}
