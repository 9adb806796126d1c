package pretend

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/git"
	"agentd/converger/internal/system"
)

// GitRemote is a repository that the machine's git can clone.
type GitRemote struct {
	// Head is the default branch's ref, and Refs gives the commit of each, such as "refs/heads/main".
	Head string
	Refs map[string]string
	// Commits gives the text of each file, by commit and path.
	Commits map[string]map[string]string
}

// WithGit adds a git that clones these remotes, which are by URL. It knows no history, local commits or submodules.
func (m *Machine) WithGit(remotes map[string]GitRemote) {
	m.Install("git", func(_ *Machine, p system.Process) command.Result {
		args := p.Args[1:]
		for len(args) > 2 && args[0] == "-c" {
			args = args[2:]
		}
		g := &gitCall{machine: m, remotes: remotes, process: p}
		switch stdout, err := g.run(args); {
		case errors.Is(err, errGitHasNone):
			return command.Result{Status: 1}
		case err != nil:
			return command.Result{Status: 128, Stderr: "fatal: " + err.Error() + "\n"}
		default:
			return command.Result{Stdout: stdout}
		}
	})
}

// errGitHasNone is git's status 1, which says that there is no such setting or ref.
var errGitHasNone = errors.New("there is none")

// gitCheckout is a checkout's repository. It is kept in one file in .git, since only git reads that folder.
type gitCheckout struct {
	// Head is a ref or a commit.
	Head         string
	Refs, Config map[string]string
	Commits      map[string]map[string]string
}

const gitCheckoutFile = ".git/pretend.json"

// gitCall is one run of git.
type gitCall struct {
	machine *Machine
	remotes map[string]GitRemote
	process system.Process
	gitCheckout
}

func (g *gitCall) run(args []string) (stdout string, err error) {
	switch line := strings.Join(args, " "); {
	case line == "config --get core.sshCommand":
		return "", errGitHasNone
	case strings.HasPrefix(line, "ls-remote --symref -- "):
		return g.listRemote(args[3], args[4])
	case line == "init --quiet":
		g.gitCheckout = gitCheckout{"refs/heads/master", map[string]string{}, map[string]string{}, map[string]map[string]string{}}
	default:
		data, err := g.machine.ReadFile(filepath.Join(g.process.Dir, gitCheckoutFile))
		if err != nil {
			return "", errors.New("not a git repository")
		} else if err := json.Unmarshal(data, &g.gitCheckout); err != nil {
			return "", err
		} else if stdout, isQuestion, err := g.answer(args); isQuestion {
			return stdout, err
		} else if err := g.change(args); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(g.gitCheckout)
	return "", errors.Join(err, g.write(gitCheckoutFile, string(data)))
}

// listRemote lists all the refs, among which the caller picks.
func (g *gitCall) listRemote(url, revision string) (string, error) {
	remote, err := g.remote(url)
	if g.machine.Assumes() {
		remote = assumedRemote(url, revision)
	}
	listing := fmt.Sprintf("ref: %s\tHEAD\n%s\tHEAD\n", remote.Head, remote.Refs[remote.Head])
	for _, ref := range slices.Sorted(maps.Keys(remote.Refs)) {
		listing += remote.Refs[ref] + "\t" + ref + "\n"
	}
	return listing, err
}

// assumedRemote has the revision, as a branch unless it is a full ref. The commit's id follows from the two names.
func assumedRemote(url, revision string) GitRemote {
	ref := "refs/heads/" + revision
	if revision == "HEAD" {
		ref = "refs/heads/main"
	} else if strings.HasPrefix(revision, "refs/") {
		ref = revision
	}
	return GitRemote{Head: ref, Refs: map[string]string{ref: fmt.Sprintf("%.20x", sha256.Sum256([]byte(url+" "+ref)))}}
}

// files gives the text of each file of a commit. Where commits are assumed, each is there and has none.
func (g *gitCall) files(commit string) (files map[string]string, found bool) {
	files, found = g.Commits[commit]
	return files, found || g.machine.Assumes() && git.IsCommit(commit)
}

func (g *gitCall) remote(url string) (GitRemote, error) {
	remote, found := g.remotes[url]
	if !found && !g.machine.Assumes() {
		return remote, fmt.Errorf("the pretend host knows no git repository %s", url)
	}
	return remote, nil
}

// answer handles the commands that change nothing.
func (g *gitCall) answer(args []string) (stdout string, isQuestion bool, err error) {
	switch last := args[len(args)-1]; {
	case args[0] == "config" && strings.HasPrefix(args[len(args)-2], "--get"):
		stdout = g.Config[last]
	case args[0] == "rev-parse":
		stdout = g.commit(strings.TrimSuffix(last, "^{commit}"))
	case args[0] == "symbolic-ref":
		if strings.HasPrefix(g.Head, "refs/") {
			stdout = g.Head
		}
	case args[0] == "for-each-ref":
		refs := slices.DeleteFunc(slices.Sorted(maps.Keys(g.Refs)), func(ref string) bool { return !strings.HasPrefix(ref+"/", last+"/") })
		return strings.Join(refs, "\n"), true, nil
	case args[0] == "rev-list" && slices.Contains(args, "--remotes"), args[0] == "submodule" && slices.Contains(args, "foreach"):
		// Every commit came from a remote, and none has submodules.
		return "", true, nil
	default:
		return "", false, nil
	}
	if stdout == "" {
		return "", true, errGitHasNone
	}
	return stdout + "\n", true, nil
}

// commit returns "" if the checkout has no such commit or ref.
func (g *gitCall) commit(name string) string {
	if name == "HEAD" {
		name = g.Head
	}
	if _, found := g.files(name); found {
		return name
	}
	return g.Refs[name]
}

func (g *gitCall) change(args []string) error {
	line, operands := strings.Join(args, " "), args[slices.Index(args, "--")+1:]
	switch {
	case strings.HasPrefix(line, "config --local --replace-all -- "):
		g.Config[operands[0]] = operands[1]
	case strings.HasPrefix(line, "remote add -- "):
		g.Config["remote."+operands[0]+".url"] = operands[1]
		g.Config["remote."+operands[0]+".fetch"] = "+refs/heads/*:refs/remotes/" + operands[0] + "/*"
	case args[0] == "fetch":
		remote, err := g.remote(g.Config["remote."+operands[0]+".url"])
		maps.Copy(g.Commits, remote.Commits)
		return err
	case strings.HasPrefix(line, "update-ref --no-deref HEAD "):
		g.Head = g.commit(args[3])
	case args[0] == "checkout" && len(operands) == 0:
		commit := args[len(args)-2]
		if err := g.replaceFiles(commit, slices.Contains(args, "--force")); err != nil {
			return err
		}
		if g.Head = commit; slices.Contains(args, "-B") {
			g.Head = "refs/heads/" + args[len(args)-3]
			g.Refs[g.Head] = commit
		}
	case !g.machine.Assumes():
		return fmt.Errorf("the git of the pretend host does not model %q", line)
	}
	return nil
}

func (g *gitCall) replaceFiles(commit string, force bool) error {
	files, found := g.files(commit)
	switch old := g.commit("HEAD"); {
	case !found:
		return fmt.Errorf("reference is not a tree: %s", commit)
	case !force && old == commit:
		return nil
	case !force && !g.machine.Assumes():
		return errors.New("the git of the pretend host does not model a checkout that keeps local changes")
	}
	// The index lists the files that git has written.
	index, _ := g.machine.ReadFile(filepath.Join(g.process.Dir, ".git/index")) // there is none before the first checkout
	for name := range strings.Lines(string(index)) {
		if err := g.machine.RemoveAll(filepath.Join(g.process.Dir, strings.TrimSuffix(name, "\n"))); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if err := g.write(name, files[name]); err != nil {
			return err
		}
	}
	return g.write(".git/index", strings.Join(names, "\n"))
}

// write gives the file, and its folders in the checkout, to the user who runs git.
func (g *gitCall) write(name, text string) error {
	err := g.machine.Put(filepath.Join(g.process.Dir, name), text, 0o644)
	for login := g.process.Login; err == nil && login != nil && name != "."; name = filepath.Dir(name) {
		var file system.File
		if file, err = g.machine.OpenFile(filepath.Join(g.process.Dir, name), unix.O_PATH, 0); err == nil {
			err = file.SetOwner(int(login.UID), int(login.GID))
		}
	}
	return err
}
