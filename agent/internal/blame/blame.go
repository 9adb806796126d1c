// Package blame finds the commit that last touched a line of the repo, with the host's git.
package blame

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Bounds for one run. Causes beyond them have no commit.
const (
	mostFiles   = 20
	mostTime    = 3 * time.Second
	largestFile = 4 << 20
)

// Finder asks git once for each file, and not before a line is asked for.
type Finder struct {
	// Run, if set, says which bundle the repo came in. A fall-back changes that.
	Run *event.RunFinished

	sys   resource.System
	repo  string
	given []string
	files map[string][]event.Commit
	calls int
	spent time.Duration
}

// New takes the System that runs git, the repo's absolute path, and the files named relative to the working folder.
func New(sys resource.System, repo string, given []string) *Finder {
	return &Finder{sys: sys, repo: repo, given: given, files: map[string][]event.Commit{}}
}

// Of returns the commit of "file:line". Whatever keeps git from telling is no error.
func (f *Finder) Of(ctx context.Context, at string) (commit event.Commit, found bool) {
	colon := strings.LastIndex(at, ":")
	number, err := strconv.Atoi(at[colon+1:])
	if colon < 0 || err != nil {
		return commit, false
	}
	lines, asked := f.files[at[:colon]]
	if !asked {
		lines = f.read(ctx, f.locate(at[:colon]))
		f.files[at[:colon]] = lines
	}
	if number >= 1 && number <= len(lines) {
		commit = lines[number-1]
	}
	return commit, commit != event.Commit{}
}

// BundleOf returns the bundle that holds "file:line", or "".
func (f *Finder) BundleOf(at string) string {
	if f.Run == nil || f.Run.Bundle == "" {
		return ""
	}
	path := f.locate(at[:max(0, strings.LastIndex(at, ":"))])
	if _, err := os.Lstat(path); err != nil || !strings.HasPrefix(path, f.repo+"/") {
		return ""
	}
	return f.Run.Bundle
}

func (f *Finder) locate(name string) string {
	if filepath.IsAbs(name) || slices.ContainsFunc(f.given, func(g string) bool { return filepath.Clean(g) == filepath.Clean(name) }) {
		path, _ := filepath.Abs(name)
		return path
	}
	return filepath.Join(f.repo, name)
}

// checkout is the top of the working tree that holds path, or "".
func checkout(path string) string {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
	}
	return ""
}

// read returns a commit for each line of the file as it is on disk.
func (f *Finder) read(ctx context.Context, path string) []event.Commit {
	if inner, err := filepath.Rel(f.repo, path); err != nil || !filepath.IsLocal(inner) || f.calls >= mostFiles || f.spent >= mostTime {
		return nil
	}
	path, err := filepath.EvalSymlinks(path)
	top := checkout(path)
	if err != nil || top == "" {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	result, err := f.blame(ctx, top, path)
	// A file that HEAD lacks has only uncommitted lines.
	if err != nil || result.Status != 0 && !strings.Contains(result.Stderr, "no such path") {
		return nil
	}
	committed, commits := parse(result.Stdout)
	// A shallow clone puts all older work down to its first commits.
	shallow, _ := os.ReadFile(filepath.Join(top, ".git", "shallow"))
	for i, commit := range commits {
		if strings.Contains(string(shallow), commit.ID) {
			commits[i] = event.Commit{}
		}
	}
	var current []string
	for line := range strings.Lines(string(text)) {
		current = append(current, strings.TrimRight(line, "\r\n"))
	}
	return align(current, committed, commits)
}

// blame must start no program that the checkout's config names. So it looks at HEAD, not the working
// tree, which filters would clean; it converts no text, has no monitor, and can fetch no missing object.
func (f *Finder) blame(ctx context.Context, top, path string) (command.Result, error) {
	started := time.Now()
	defer func() { f.calls, f.spent = f.calls+1, f.spent+time.Since(started) }()
	ctx, cancel := context.WithTimeout(ctx, mostTime-f.spent)
	defer cancel()
	git := resource.Git{Context: ctx, System: f.sys, Isolated: true, Settings: []string{"core.fsmonitor=", "core.hooksPath=/dev/null"}}
	git.Base = command.Command{Dir: top, Whole: true, Env: map[string]string{"LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}}
	inner, _ := filepath.Rel(top, path) // both are absolute
	return git.Run("--no-pager", "blame", "--porcelain", "--no-textconv", "--encoding=UTF-8", "HEAD", "--", inner)
}

// parse reads blame's porcelain format: each line follows its commit's id, and the first time its details.
func parse(listing string) (lines []string, commits []event.Commit) {
	const longestSubject = 200
	subjects, id := map[string]string{}, ""
	for line := range strings.Lines(listing) {
		line = strings.TrimRight(line, "\r\n")
		word, rest, _ := strings.Cut(line, " ")
		switch {
		case strings.HasPrefix(line, "\t"):
			lines, commits = append(lines, line[1:]), append(commits, event.Commit{ID: id, Subject: subjects[id]})
			id = ""
		case id == "":
			id = word
		case word == "summary" && len(rest) <= longestSubject:
			subjects[id] = rest
		}
	}
	return lines, commits
}

// align gives each current line the commit of the same line in HEAD. Between the first and last
// difference, a line that has gained or lost a twin could be either, and gets none.
func align(current, committed []string, commits []event.Commit) []event.Commit {
	found := make([]event.Commit, len(current))
	start, end, oldEnd := 0, len(current), len(committed)
	for ; start < min(end, oldEnd) && current[start] == committed[start]; start++ {
		found[start] = commits[start]
	}
	for ; start < min(end, oldEnd) && current[end-1] == committed[oldEnd-1]; end, oldEnd = end-1, oldEnd-1 {
		found[end-1] = commits[oldEnd-1]
	}
	was, now := map[string][]int{}, map[string][]int{}
	for i := start; i < oldEnd; i++ {
		was[committed[i]] = append(was[committed[i]], i)
	}
	for i := start; i < end; i++ {
		now[current[i]] = append(now[current[i]], i)
	}
	for text, places := range now {
		for n, i := range places {
			switch len(was[text]) {
			case 0:
				found[i].Uncommitted = true
			case len(places):
				found[i] = commits[was[text][n]]
			}
		}
	}
	return found
}
