package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/git"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const (
	gitSync   = "sync"
	gitExport = "export"
)

var gitType = resource.Define[gitCheckout](resource.Type{
	Name:        "git",
	Description: "A checkout of a git repository.",
	Example:     `git("app", {repository: "https://example.com/app.git", revision: "v1.2", depth: 1})`,
	Actions: []resource.Action{
		{Name: gitSync, Description: "Clone, or move to the revision. Moving discards changes to tracked files, and keeps other files."},
		{Name: "checkout", Description: "Clone if there is no checkout yet. One that is there is left alone."},
		{Name: gitExport, Description: "Put the revision's files, without .git, in a folder that is missing or empty. One that holds other files is left alone."},
	},
})

type gitCheckout struct {
	Destination       nonEmpty                 `prop:"destination,name,path" doc:"The folder. Its parent must exist."`
	Repository        editedLine               `prop:"repository,required,alias=repo" doc:"The URL or path to clone. Also spelled repo."`
	Revision          gitName                  `prop:"revision,alias=branch,alias=reference" default:"HEAD" doc:"A branch, a tag, a full ref or a commit's whole id. Also spelled branch or reference."`
	Remote            gitName                  `prop:"remote" default:"origin" doc:"The checkout's name for the repository."`
	AdditionalRemotes map[string]editedLine    `prop:"additional_remotes" doc:"Further remotes, from name to URL. They are not fetched."`
	CheckoutBranch    gitName                  `prop:"checkout_branch" doc:"The local branch. Without it, a branch keeps its name, and a tag or commit is on none."`
	Depth             resource.Count           `prop:"depth" doc:"Fetch only this many commits of history."`
	EnableCheckout    bool                     `prop:"enable_checkout" default:"true" doc:"With false, only HEAD moves, and no files are checked out."`
	EnableSubmodules  bool                     `prop:"enable_submodules,alias=recursive" default:"false" doc:"Keep submodules, and theirs, at the recorded commits. Also spelled recursive."`
	User              account                  `prop:"user,guard" doc:"Run git as this user, who also owns a new folder."`
	Group             account                  `prop:"group" doc:"Run git with this group, which also owns a new folder."`
	Environment       map[string]resource.Text `prop:"environment,alias=env" doc:"Variables for git. Also spelled env."`
	SSHWrapper        nonEmpty                 `prop:"ssh_wrapper" doc:"A program for git to run in place of ssh."`
	Timeout           time.Duration            `prop:"timeout" default:"3600" doc:"The longest that each git command may take."`
	GuardsInherit     bool                     `prop:"guards_inherit,guard" default:"false" doc:"Run guards as user, in that user's home, as itamae does."`
}

// GuardCommand implements resource.Guarded.
func (g *gitCheckout) GuardCommand(line string) command.Command {
	if !g.GuardsInherit {
		return command.Command{Line: line}
	}
	return command.Command{Line: line, User: string(g.User), InHome: true}
}

// gitName is a ref or remote that git cannot take for an option, a pattern or a refspec.
type gitName string

func (*gitName) Kind() string { return "string" }

func (n *gitName) Set(v any) error {
	if err := (*editedLine)(n).Set(v); err != nil {
		return err
	}
	if name := string(*n); name[0] == '-' || strings.ContainsAny(name, " \t~^:?*[\\") || strings.Contains(name, "..") || strings.Contains(name, "@{") {
		return fmt.Errorf(`must be a plain name such as "main" or "v1.2", not %q`, name)
	}
	return nil
}

func (g *gitCheckout) Validate() error {
	for name := range g.AdditionalRemotes {
		if err := new(gitName).Set(name); err != nil {
			return fmt.Errorf("a key of additional_remotes %w", err)
		} else if name == string(g.Remote) {
			return fmt.Errorf("additional_remotes names %s, which is the remote of repository; leave it out", name)
		}
	}
	if !g.EnableCheckout && (g.EnableSubmodules || g.CheckoutBranch != "") {
		return errors.New("enable_submodules and checkout_branch need a checkout; leave them or enable_checkout out")
	}
	return nil
}

// gitRemote is a remote, and the property under which its URL is wanted and changed.
type gitRemote struct{ property, name, url string }

// listRemotes puts the repository's own first.
func (g *gitCheckout) listRemotes(files system.Files) []gitRemote {
	address, _ := git.SplitLogin(gitURL(files, g.Repository))
	remotes := []gitRemote{{"remote " + string(g.Remote), string(g.Remote), address}}
	for _, name := range value.Keys(g.AdditionalRemotes) {
		remotes = append(remotes, gitRemote{"remote " + name, name, gitURL(files, g.AdditionalRemotes[name])})
	}
	return remotes
}

// gitURL anchors a relative path, since git runs in another folder. To git, a colon before any slash makes a URL.
func gitURL(files system.Files, address editedLine) string {
	if first, _, _ := strings.Cut(string(address), "/"); !strings.Contains(first, ":") {
		if path, err := system.Abs(files, string(address)); err == nil {
			return path
		}
	}
	return string(address)
}

func (g *gitCheckout) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	wants := wantKind(host.Directory)
	if action != gitSync {
		return wants, nil
	}
	for _, remote := range g.listRemotes(ctx.Host.OrLocal().System) {
		wants = append(wants, resource.Want{Property: remote.property, Value: remote.url})
	}
	if git.IsCommit(string(g.Revision)) {
		wants = append(wants, resource.Want{Property: "revision", Value: strings.ToLower(string(g.Revision))})
	} else {
		wants = append(wants, resource.Want{Property: "=revision", Value: string(g.Revision)})
	}
	if g.CheckoutBranch != "" {
		wants = append(wants, resource.Want{Property: "branch", Value: string(g.CheckoutBranch)})
	}
	if !g.EnableCheckout {
		wants = append(wants, resource.Want{Property: "=no files"})
	}
	if g.EnableSubmodules {
		wants = append(wants, resource.Want{Property: "=submodules"})
	}
	return wants, nil
}

func (g *gitCheckout) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == gitExport && !g.EnableCheckout {
		return nil, errors.New("an export without a checkout would be empty; leave enable_checkout out")
	}
	folder, err := findFolder(ctx.Host, g.Destination)
	if err = cmp.Or(err, folder.Unreachable); err != nil {
		return nil, err
	}
	path, err := system.Abs(ctx.Host.System, folder.Path)
	if err != nil {
		return nil, err
	}
	as := command.Command{User: string(g.User), Group: string(g.Group), Timeout: g.Timeout, Env: map[string]string{}}
	if g.SSHWrapper != "" {
		as.Env["GIT_SSH"] = string(g.SSHWrapper)
	}
	for name, text := range g.Environment {
		as.Env[name] = string(text)
	}
	_, login := git.SplitLogin(string(g.Repository))
	repo := git.Checkout{Context: ctx, Host: ctx.Host, Folder: path, As: as, Login: login}
	move := &gitMove{gitCheckout: g, ctx: ctx, action: action, folder: folder, remotes: g.listRemotes(ctx.Host.System), repo: repo}
	return move.plan()
}
