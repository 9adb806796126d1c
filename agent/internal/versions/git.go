package versions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

const gitTimeout = 5 * time.Minute

// gitSettings keep a repository's config from starting programs.
var gitSettings = []string{"core.hooksPath=/dev/null", "core.fsmonitor=", "core.quotePath=false"}

// repository is the user's git repository. It is only asked questions that write nothing and pass through no filter.
type repository struct {
	ctx context.Context
	// top is the top of its working tree, and inner is the way from there to the repo, or ".".
	top, inner string
	// common is its .git folder, which worktrees share.
	common string
	// env, if set, takes the place of the user's GIT_ variables.
	env      map[string]string
	settings []string
}

// findGit looks for .git itself. Git would also accept a folder that looks like a bare repository, which a
// branch can hold, config and all.
func findGit(ctx context.Context, repo string) (*repository, error) {
	for top := repo; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			inner, _ := filepath.Rel(top, repo) // top holds repo
			return openGit(ctx, top, inner, nil)
		}
		if top == "/" {
			return nil, fmt.Errorf("%s is not in a git repository, so there is no older version to compare with; run `git init` there, and commit it", repo)
		}
	}
}

func openGit(ctx context.Context, top, inner string, env map[string]string) (*repository, error) {
	g := &repository{ctx: ctx, top: top, inner: inner, env: env}
	common, err := g.line("rev-parse", "--git-common-dir")
	if g.common = common; !filepath.IsAbs(common) {
		g.common = filepath.Join(top, common)
	}
	return g, err
}

func (g *repository) run(input string, args ...string) (command.Result, error) {
	// With no protocol allowed, a partial clone cannot fetch what it lacks.
	env := map[string]string{"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1"}
	maps.Copy(env, g.env)
	base := command.Command{Dir: g.top, Env: env, Input: input, Timeout: gitTimeout, Whole: true}
	result, err := resource.Git{
		System: resource.LocalSystem(), Context: g.ctx, Base: base, Settings: append(g.settings, gitSettings...), Isolated: g.env != nil,
	}.Run(args...)
	if err != nil {
		err = fmt.Errorf("a plan needs git, which could not run: %w", err)
	}
	return result, err
}

// output is run for a command that must succeed.
func (g *repository) output(input string, args ...string) (string, error) {
	result, err := g.run(input, args...)
	if err == nil && result.Status != 0 {
		reason := cmp.Or(strings.Join(strings.Fields(result.Stderr), " "), fmt.Sprintf("exit status %d", result.Status))
		err = fmt.Errorf("git %s failed in %s: %.1000s", args[0], g.top, reason)
	}
	return result.Stdout, err
}

func (g *repository) line(args ...string) (string, error) {
	text, err := g.output("", args...)
	return strings.TrimSuffix(text, "\n"), err
}

// records splits the output of a command with -z.
func records(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// commit finds the commit that a flag names. With no ref it is HEAD, or "" before the first commit.
func (g *repository) commit(flag, ref string) (string, error) {
	if strings.HasPrefix(ref, "-") {
		return "", fmt.Errorf("%s: %q is not a ref; give a branch, a tag or a commit", flag, ref)
	}
	// The suffix goes on in a second step, since it would become part of a ref such as :/text.
	found, err := g.run("", "rev-parse", "--verify", "--quiet", cmp.Or(ref, "HEAD"))
	if err != nil || found.Status == 1 && ref == "" {
		return "", err
	}
	if id := strings.TrimSpace(found.Stdout); found.Status == 0 && !strings.HasPrefix(id, "^") {
		if found, err = g.run("", "rev-parse", "--verify", "--quiet", id+"^{commit}"); err != nil || found.Status == 0 {
			return strings.TrimSpace(found.Stdout), err
		}
	}
	remedy := "give one branch, tag or commit, and fetch it first if it is a remote's"
	if shallow, _ := g.line("rev-parse", "--is-shallow-repository"); shallow == "true" {
		remedy = "this clone is shallow, so fetch that commit, or all with `git fetch --unshallow`; in GitHub Actions, give the checkout `fetch-depth: 0`"
	}
	return "", fmt.Errorf("%s: git has no commit %q in %s; %s", flag, cmp.Or(ref, "HEAD"), g.top, remedy)
}

// ignored lists the files and folders that git ignores, by their paths in the repo.
func (g *repository) ignored() (map[string]bool, error) {
	listing, err := g.output("", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	names := map[string]bool{}
	for _, name := range records(listing) {
		if strings.HasPrefix(g.inner+"/", name) && strings.HasSuffix(name, "/") {
			return nil, fmt.Errorf("git ignores %s, so it has no older version of the repo; commit the repo first", filepath.Join(g.top, name))
		}
		if inner, _ := filepath.Rel(g.inner, name); filepath.IsLocal(inner) {
			names[inner] = true
		}
	}
	return names, err
}

// standIn makes an empty repository that reads g's objects in place. It has none of g's config, nor the user's,
// so a branch's attributes can convert line ends but find no filter to run. Its index is its own.
func (g *repository) standIn(scratch string) (*repository, error) {
	format, err := g.line("rev-parse", "--show-object-format")
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(scratch, "git-")
	if err != nil {
		return nil, err
	}
	s := &repository{ctx: g.ctx, top: folder, inner: g.inner, env: map[string]string{
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_ATTR_NOSYSTEM": "1", "HOME": folder, "XDG_CONFIG_HOME": folder,
	}}
	if _, err := s.output("", "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return nil, err
	}
	if autoCRLF, _ := g.line("config", "--get", "core.autocrlf"); autoCRLF != "" {
		s.settings = []string{"core.autocrlf=" + autoCRLF}
	}
	return s, os.WriteFile(filepath.Join(folder, ".git/objects/info/alternates"), []byte(filepath.Join(g.common, "objects")+"\n"), 0o600)
}
