// Package git runs the host's git program.
//
// Runner makes each command, for the git resource, for pulling the repo and for blame alike, so that all
// three are shielded from the agent's surroundings in the same way. Checkout is the git resource's
// view of one working tree.
package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// Checkout is a working tree, which may not exist yet.
type Checkout struct {
	Context context.Context
	Host    *host.Host
	// Folder is absolute.
	Folder string
	// As gives the user, group, environment and timeout.
	As command.Command
	// Login may be nil.
	Login *Login
}

func (c Checkout) command(args ...string) command.Command {
	runner := Runner{System: c.Host.System, Base: c.As, Start: func(run command.Command) (command.Result, error) { return c.Host.Ask(c.Context, run) }}
	runner.Base.Dir = c.Folder
	if c.Login != nil && slices.Contains([]string{"ls-remote", "fetch", "submodule"}, args[0]) {
		c.Login.offer(&runner)
	}
	return runner.Command(args...)
}

func (c Checkout) do(args ...string) error { return c.Host.Do(c.Context, c.command(args...)) }

// ask is for the commands whose status 1 means that there is no such thing.
func (c Checkout) ask(args ...string) (string, error) {
	run := c.command(args...)
	result, err := c.Host.Ask(c.Context, run)
	if err == nil && result.Status != 1 {
		err = host.Succeeded(run, result)
	}
	return strings.TrimSuffix(result.Stdout, "\n"), err
}

// Target is a commit, and the remote's ref that leads to it if one was named.
type Target struct{ Commit, Ref string }

// Branch is the target's branch, or "".
func (t Target) Branch() string {
	if name, isBranch := strings.CutPrefix(t.Ref, heads); isBranch {
		return name
	}
	return ""
}

const sha1Digits, sha256Digits = 40, 64

// IsCommit reports whether revision is a whole commit id.
func IsCommit(revision string) bool {
	return (len(revision) == sha1Digits || len(revision) == sha256Digits) && strings.Trim(revision, "0123456789abcdefABCDEF") == ""
}

// Resolve asks the remote what revision is. A tag outranks a branch, as in git itself.
func (c Checkout) Resolve(url, revision string) (Target, error) {
	if IsCommit(revision) {
		return Target{Commit: strings.ToLower(revision)}, nil
	}
	c.Folder = "/"
	listing, err := c.Host.Query(c.Context, c.command("ls-remote", "--symref", "--", url, revision, revision+"^{}"))
	if err != nil {
		return Target{}, err
	}
	commits, aliases := map[string]string{}, map[string]string{}
	for line := range strings.Lines(listing) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if other, symbolic := strings.CutPrefix(id, "ref: "); symbolic {
			aliases[ref] = other
		} else {
			commits[ref] = id
		}
	}
	for _, ref := range []string{revision, "refs/tags/" + revision, heads + revision} {
		// The second is the commit of an annotated tag.
		target := Target{Commit: commits[ref], Ref: ref}
		if peeled := commits[ref+"^{}"]; peeled != "" {
			target.Commit = peeled
		}
		if other := aliases[ref]; other != "" {
			target.Ref = other
		}
		if target.Commit != "" {
			return target, nil
		}
	}
	return Target{}, fmt.Errorf("%s has no branch or tag %q; name one that it has, or give a commit's whole id", url, revision)
}

// Head is the commit that is checked out, or "" before the first.
func (c Checkout) Head() (string, error) { return c.commit("HEAD") }

func (c Checkout) commit(name string) (string, error) {
	return c.ask("rev-parse", "--quiet", "--verify", name+"^{commit}")
}

// Branch is the branch that is checked out, or "".
func (c Checkout) Branch() (string, error) {
	ref, err := c.ask("symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, heads), err
}

// URL is a remote's address, or "".
func (c Checkout) URL(remote string) (string, error) {
	return c.ask("config", "--local", "--get", "remote."+remote+".url")
}

// LacksFiles reports whether nothing was ever checked out, which is when there is no index.
func (c Checkout) LacksFiles() (bool, error) {
	if _, err := c.Host.System.Stat(filepath.Join(c.Folder, ".git", "index")); errors.Is(err, syscall.ENOTDIR) {
		// A linked working tree keeps its index elsewhere.
		return false, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, nil
}

// HasStaleSubmodules reports whether any is missing or at another commit than the recorded one.
func (c Checkout) HasStaleSubmodules() (bool, error) {
	status, err := c.Host.Query(c.Context, c.command("submodule", "status", "--recursive"))
	return slices.ContainsFunc(slices.Collect(strings.Lines(status)), func(line string) bool { return line[0] != ' ' }), err
}
