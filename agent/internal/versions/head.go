package versions

import (
	"context"
	"path"
	"slices"
	"strings"
)

// Head returns the commit that a repo has checked out, and whether the repo's files differ from it. A new file
// counts only where the compiler would read it. There is no commit unless git can tell both.
func Head(ctx context.Context, repo string) (commit string, modified bool) {
	repo, err := realPath(repo)
	if err != nil {
		return "", false
	}
	g, err := findGit(ctx, repo)
	if err != nil {
		return "", false
	}
	// The repo may only happen to lie in a checkout, such as that of a home folder.
	listing, err := g.line("rev-parse", "HEAD", "HEAD:"+strings.TrimPrefix(path.Clean("/"+g.inner), "/"))
	if err != nil || !g.switchOffFilters() {
		return "", false
	}
	status, err := g.output("", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty", "--", g.inner)
	if err != nil {
		return "", false
	}
	commit, _, _ = strings.Cut(listing, "\n")
	return commit, slices.ContainsFunc(records(status), func(record string) bool {
		name, isNew := strings.CutPrefix(record, "?? ")
		top, _, _ := strings.Cut(strings.TrimPrefix(name, g.inner+"/"), "/")
		return !isNew || slices.Contains(sourceNames, top)
	})
}

// switchOffFilters keeps git from starting the programs that the checkout's config names, when it compares files.
func (g *repository) switchOffFilters() (done bool) {
	found, err := g.run("", "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
	for _, name := range records(found.Stdout) {
		g.settings = append(g.settings, name+"=")
	}
	// A setting's name ends at its first equals sign.
	return err == nil && found.Status <= 1 && !strings.Contains(found.Stdout, "=")
}
