package git

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Init makes an empty repository that can hold target.
func (c Checkout) Init(target Target) error {
	// Unlike --object-format, this is no error to an old git, and it overrides the host's default.
	run := c.command("init", "--quiet")
	if run.Env["GIT_DEFAULT_HASH"] = "sha1"; len(target.Commit) == sha256Digits {
		run.Env["GIT_DEFAULT_HASH"] = "sha256"
	}
	return c.Host.Do(c.Context, run)
}

// SetURL adds a remote, or changes its address.
func (c Checkout) SetURL(remote, url string) error {
	old, err := c.URL(remote)
	switch {
	case err != nil || old == url:
		return err
	case old == "":
		return c.do("remote", "add", "--", remote, url)
	}
	return c.do("config", "--local", "--replace-all", "--", "remote."+remote+".url", url)
}

// Fetch brings target from remote. With a depth it brings as little else as the server allows.
func (c Checkout) Fetch(remote string, target Target, depth int) error {
	if err := c.forgetClashing(remote, target); err != nil {
		return err
	}
	fetch := func(ref string, options ...string) []string {
		return slices.Concat([]string{"fetch", "--quiet", "--force", "--no-recurse-submodules"}, options, []string{"--", remote, ref})
	}
	branches := "refs/heads/*:refs/remotes/" + remote + "/*"
	// Pruning makes way for a branch a/b after a branch a.
	attempts := [][]string{fetch(branches, "--prune", "--tags"), fetch(target.refspec(remote))}
	if depth > 0 {
		shallow := "--depth=" + strconv.Itoa(depth)
		attempts = [][]string{fetch(target.refspec(remote), shallow), fetch(target.Commit, shallow)}
	}
	// Some servers give out no commit by its id, so it must be found in the whole history.
	const wholeHistory = "--depth=2147483647"
	var failed error
	for i, args := range append(attempts, fetch(branches, "--tags", wholeHistory)) {
		if err := c.do(args...); err != nil {
			if failed = err; i == 0 && (depth == 0 || target.Ref != "") {
				return err
			}
			continue
		}
		if found, err := c.commit(target.Commit); err != nil || found == target.Commit {
			return err
		}
	}
	if failed != nil {
		return fmt.Errorf("cannot get the commit %s; check revision: %w", target.Commit, failed)
	}
	return fmt.Errorf("the remote has no commit %s; check revision", target.Commit)
}

func (t Target) refspec(remote string) string {
	switch {
	case t.Ref == "" || t.Ref == "HEAD":
		return t.Commit
	case t.Branch() != "":
		return t.Ref + ":refs/remotes/" + remote + "/" + t.Branch()
	}
	return t.Ref + ":" + t.Ref
}

// Switch checks out a commit, on a branch if one is named. With discard, changes to tracked files are lost.
func (c Checkout) Switch(commit, branch string, discard bool) error {
	args := []string{"checkout", "--quiet"}
	if discard {
		args = append(args, "--force")
	}
	if branch == "" {
		return c.do(append(args, "--detach", commit, "--")...)
	}
	return c.do(append(args, "-B", branch, commit, "--")...)
}

// Point moves HEAD, and leaves the working tree alone.
func (c Checkout) Point(commit string) error { return c.do("update-ref", "--no-deref", "HEAD", commit) }

// UpdateSubmodules brings each to its recorded address and commit.
func (c Checkout) UpdateSubmodules() error {
	if err := c.do("submodule", "--quiet", "sync", "--recursive"); err != nil {
		return err
	}
	return c.do("submodule", "--quiet", "update", "--init", "--recursive", "--checkout", "--force")
}

// Submodules lists their folders, relative to the checkout.
func (c Checkout) Submodules() ([]string, error) {
	listing, err := c.Host.Query(c.Context, c.command("submodule", "--quiet", "foreach", "--recursive", `printf '%s\0' "$displaypath"`))
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), err
}
