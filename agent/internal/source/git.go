package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

const (
	fetchedRef = "refs/agentd/fetched"
	goodRefs   = "refs/agentd/good/"
)

// Git is a Source whose versions are commits. Its folder is an ordinary working tree with the
// ref's whole history, so that causes can name commits.
type Git struct {
	URL, Ref string
	// Signers, if set, is a file of SSH allowed signers or of armoured OpenPGP keys.
	Signers string
	Folder  string
	// Borrow, if set, is another Git's folder, whose commits this one reads in place.
	Borrow string
	// Timeout bounds each command.
	Timeout time.Duration
	Run     func(command.Command) (command.Result, error)
}

// gitSettings keep the checkout's config from starting programs or changing files. They also keep
// housekeeping in the foreground, since in the background it would outlive the run lock.
var gitSettings = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=", "core.autocrlf=false", "core.fsync=committed",
	"gc.autoDetach=false", "maintenance.autoDetach=false",
}

// git runs one command with these further variables, and returns what it printed.
func (g *Git) git(env map[string]string, args ...string) (string, error) {
	base := g.command(map[string]string{"GIT_NO_REPLACE_OBJECTS": "1"})
	maps.Copy(base.Env, env)
	return g.output(resource.Git{System: resource.LocalSystem(), Start: g.Run, Base: base, Settings: gitSettings}.Run(args...))
}

func (g *Git) command(env map[string]string, args ...string) command.Command {
	return command.Command{Args: args, Dir: g.Folder, Env: env, Umask: new(fs.FileMode(0o022)), Timeout: g.Timeout}
}

// output returns what a command printed, or says why it failed.
func (g *Git) output(result command.Result, err error) (string, error) {
	if _, timedOut := errors.AsType[*command.Error](err); timedOut {
		return "", fmt.Errorf("git took longer than %s; raise source_timeout if it needs to, and keep run_timeout at twice that or more", g.Timeout)
	} else if err == nil && result.Status != 0 {
		err = errors.New(cmp.Or(strings.Join(strings.Fields(result.Stderr), " "), fmt.Sprintf("exit status %d", result.Status)))
	}
	return strings.TrimSpace(result.Stdout), err
}

// prepare makes the repository, or clears the locks that a killed git left in it.
func (g *Git) prepare(format objectFormat) error {
	inner := filepath.Join(g.Folder, ".git")
	for _, folder := range []string{".", filepath.Dir(fetchedRef), goodRefs} {
		entries, _ := os.ReadDir(filepath.Join(inner, folder))
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".lock") {
				_ = os.Remove(filepath.Join(inner, folder, entry.Name())) // git names one that stays
			}
		}
	}
	// This folder is the last thing that git init makes.
	if _, err := os.Stat(filepath.Join(inner, "objects", "info")); err == nil {
		return nil
	}
	if _, err := g.git(map[string]string{"GIT_DEFAULT_HASH": string(format)}, "init", "--quiet", "--template=", "--shared=false"); err != nil {
		return err
	}
	lent := filepath.Join(format.gitFolder(g.Borrow), "objects")
	if _, err := os.Stat(lent); g.Borrow != "" && err == nil {
		return os.WriteFile(filepath.Join(inner, "objects", "info", "alternates"), []byte(lent+"\n"), 0o600)
	}
	return nil
}

// Fetch implements Source.
func (g *Git) Fetch() (string, error) {
	began, format := time.Now(), cmp.Or(formatOfID(g.Ref), formatInUse(g.Folder), sha1Format)
	commit, err := g.fetch(format)
	// A source seldom changes its format, so it is asked only after a failure, in the time that is left.
	again := *g
	if again.Timeout -= time.Since(began); err == nil || g.Timeout > 0 && again.Timeout < time.Second {
		return commit, err
	}
	if other := again.remoteFormat(); other != "" && other != format {
		return g.fetch(other)
	}
	return "", err
}

func (g *Git) fetch(format objectFormat) (string, error) {
	if err := g.use(format); err != nil {
		return "", err
	}
	refspec := "+" + cmp.Or(g.Ref, "HEAD") + ":" + fetchedRef
	if _, err := g.git(nil, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--update-shallow", "--", g.URL, refspec); err != nil {
		return "", err
	}
	return g.git(nil, "rev-parse", "--verify", fetchedRef+"^{commit}")
}

// Place implements Source.
func (g *Git) Place(commit string) error {
	if err := g.use(cmp.Or(formatOfID(commit), formatInUse(g.Folder), sha1Format)); err != nil {
		return err
	}
	if err := g.verify(commit); err != nil {
		return err
	}
	_, err := g.git(nil, "checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit, "--")
	if err == nil {
		_, err = g.git(nil, "clean", "--quiet", "-ffdx")
	}
	if err != nil {
		return fmt.Errorf("cannot check out commit %.12s: %w; if %s is damaged, delete it", commit, err, g.Folder)
	}
	// Their folders would be empty, which a run could take for the truth.
	if info, err := os.Stat(filepath.Join(g.Folder, ".gitmodules")); err == nil && info.Size() > 0 {
		return fmt.Errorf("commit %.12s has submodules, which are not pulled; commit their files instead, as with git subtree", commit)
	}
	return nil
}

// Keep implements Source. A ref saves a commit from git's housekeeping after a forced push.
func (g *Git) Keep(commits []string) error {
	listing, err := g.git(nil, "for-each-ref", "--format=%(objectname)", goodRefs)
	if err != nil {
		return err
	}
	kept := strings.Fields(listing)
	for _, commit := range slices.Concat(commits, kept) {
		var failure error
		if !slices.Contains(commits, commit) {
			_, failure = g.git(nil, "update-ref", "-d", goodRefs+commit)
		} else if !slices.Contains(kept, commit) && g.has(commit) {
			_, failure = g.git(nil, "update-ref", goodRefs+commit, commit)
		}
		err = errors.Join(err, failure)
	}
	return errors.Join(err, g.dropUnusedFormats(commits))
}

// Noun implements Source.
func (*Git) Noun() string { return "commit" }

// has is false for a commit that went with a checkout that someone deleted.
func (g *Git) has(commit string) bool {
	_, err := g.git(nil, "cat-file", "-e", commit)
	return err == nil
}
