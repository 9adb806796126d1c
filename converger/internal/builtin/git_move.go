package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/git"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// gitMove is one action of a git resource.
type gitMove struct {
	*gitCheckout
	ctx     *resource.Context
	action  string
	folder  host.Entry
	remotes []gitRemote
	repo    git.Checkout
	target  git.Target
	// isNew means that there is no repository yet.
	isNew bool
}

// gitState is what a checkout is at. Its zero value is no checkout.
type gitState struct {
	head, branch string
	// upstream is what the branch follows, as "origin/main".
	upstream        string
	urls            map[string]string
	staleSubmodules bool
	// lacksFiles means that HEAD was set without a checkout.
	lacksFiles bool
}

// pretendedCheckouts is by folder.
type pretendedCheckouts map[string]gitState

func (m *gitMove) plan() ([]resource.Step, error) {
	found, settled, err := m.look()
	if err != nil || settled {
		return nil, err
	}
	own := m.remotes[0]
	if m.target, err = m.repo.Resolve(own.url, string(m.Revision)); err != nil {
		return nil, err
	}
	if m.action == gitSync && m.target.Ref != "" {
		m.ctx.Follows(resource.Upstream{Name: own.url + " " + string(m.Revision), Property: "revision", Value: m.target.Commit})
	}
	if m.action == gitSync && m.Revision == "HEAD" && m.CheckoutBranch == "" && m.branch() != "" {
		m.ctx.Follows(resource.Upstream{Name: "default branch of " + own.url, Property: "branch", Value: m.branch()})
	}
	if found.head != "" && len(found.head) != len(m.target.Commit) {
		return nil, fmt.Errorf("of %s and %s, one uses SHA-1 and the other SHA-256, which git cannot mix; move the checkout away to have it cloned again", m.folder.Path, own.url)
	}
	changes := m.differences(found)
	if changes == nil {
		return nil, nil
	}
	// A dry run cannot know which files a checkout brings.
	pretendFiles := func() { m.ctx.Host.PretendAnyChange(m.folder.Path, false) }
	steps := []resource.Step{
		{Changes: append(kindChanges(m.folder, host.Directory), changes...), Apply: func() error { return m.apply(found) }, Pretend: pretendFiles, Partial: true},
		{Apply: m.confirm, Pretend: m.pretend},
	}
	if m.action == gitExport {
		// It is confirmed while it still has its .git.
		steps[1].Apply = func() error { return nil }
	}
	return steps, nil
}

// look reports settled if the action leaves what it finds alone.
func (m *gitMove) look() (found gitState, settled bool, err error) {
	if state, pretended := keptMap[pretendedCheckouts](m.ctx.Host)[m.repo.Folder]; pretended && m.folder.Kind != host.Absent {
		return state, m.action != gitSync, nil
	}
	names, err := m.ctx.Host.List(m.folder)
	switch m.isNew = len(names) == 0; {
	case err != nil || m.isNew:
		return found, false, err
	case m.action == gitExport && slices.Contains(names, ".git"):
		return found, false, fmt.Errorf("%s holds a checkout, or an export that was interrupted; empty it, or choose another destination", m.folder.Path)
	case m.action == gitExport:
		return found, true, nil
	case !slices.Contains(names, ".git"):
		return found, false, fmt.Errorf("%s holds files but is no git checkout; empty it, or choose another destination", m.folder.Path)
	}
	found, err = m.read()
	return found, m.action != gitSync && found.head != "", err
}

func (m *gitMove) read() (state gitState, err error) {
	if state.head, err = m.repo.Head(); err != nil {
		return state, err
	}
	state.urls = map[string]string{}
	for _, remote := range m.remotes {
		if state.urls[remote.name], err = m.repo.URL(remote.name); err != nil {
			return state, err
		}
	}
	if state.branch, err = m.repo.Branch(); state.branch != "" && err == nil {
		state.upstream, err = m.repo.Upstream(state.branch)
	}
	if m.EnableCheckout && state.head != "" && err == nil {
		state.lacksFiles, err = m.repo.LacksFiles()
	}
	if m.EnableSubmodules && state.head != "" && err == nil {
		state.staleSubmodules, err = m.repo.HasStaleSubmodules()
	}
	return state, err
}

// branch is the local branch that the checkout is to be on, or "".
func (m *gitMove) branch() string {
	if !m.EnableCheckout {
		return ""
	}
	return cmp.Or(string(m.CheckoutBranch), m.target.Branch())
}

// upstream is what that branch is to follow, or "" if the revision is no branch.
func (m *gitMove) upstream() string {
	if m.branch() == "" || m.target.Branch() == "" {
		return ""
	}
	return string(m.Remote) + "/" + m.target.Branch()
}

func (m *gitMove) differences(found gitState) (changes []event.Change) {
	compare := func(property, from, to string) {
		if from != to {
			changes = append(changes, event.Change{Property: property, From: from, To: to})
		}
	}
	for _, remote := range m.remotes {
		compare(remote.property, found.urls[remote.name], remote.url)
	}
	compare("revision", found.head, m.target.Commit)
	// In a new clone, the revision implies the branch.
	if m.CheckoutBranch != "" || m.EnableCheckout && found.head != "" {
		compare("branch", found.branch, m.branch())
	}
	// A branch that follows nothing has the right files, so it is no reason to notify. Its next move gives it an upstream.
	if found.upstream != "" && found.branch == m.branch() && m.upstream() != "" {
		compare("upstream branch", found.upstream, m.upstream())
	}
	if found.lacksFiles {
		compare("files", "", "checked out")
	}
	if found.staleSubmodules {
		compare("submodules", "stale", "current")
	}
	return changes
}

func (m *gitMove) apply(found gitState) error {
	if !m.isNew {
		return m.move(found)
	}
	err := m.create()
	if err == nil {
		err = m.move(found)
	}
	if err == nil && m.action == gitExport {
		err = m.dropHistory()
	}
	if err != nil {
		// Half a clone would pass for a whole one with checkout and export.
		return errors.Join(err, m.clear())
	}
	return nil
}

func (m *gitMove) create() error {
	if m.folder.Kind == host.Absent {
		access, err := permissions{ownership: ownership{m.User, m.Group}}.access(m.ctx.Host)
		if err == nil {
			err = m.ctx.Host.MakeDirectory(m.folder, access)
		}
		if err != nil {
			return err
		}
	}
	return m.repo.Init(m.target)
}

// confirm reads the checkout again, instead of trusting git's exit status.
func (m *gitMove) confirm() error {
	found, err := m.read()
	if left := m.differences(found); err == nil && left != nil {
		return fmt.Errorf("git succeeded, but %s is %q and not %q; look at the hooks and settings of %s", left[0].Property, left[0].From, left[0].To, m.folder.Path)
	}
	return err
}

func (m *gitMove) dropHistory() error {
	if err := m.confirm(); err != nil {
		return err
	}
	submodules, err := m.repo.Submodules()
	for _, folder := range append(submodules, ".") {
		if err == nil {
			err = removeAny(m.ctx.Host, filepath.Join(m.repo.Folder, folder, ".git"))
		}
	}
	return err
}

// clear leaves the destination as it was found: missing or empty.
func (m *gitMove) clear() error {
	if m.folder.Kind == host.Absent {
		return removeAny(m.ctx.Host, m.repo.Folder)
	}
	names, err := m.ctx.Host.List(m.folder)
	for _, name := range names {
		err = errors.Join(err, removeAny(m.ctx.Host, filepath.Join(m.repo.Folder, name)))
	}
	return err
}

func (m *gitMove) pretend() {
	state := gitState{head: m.target.Commit, branch: m.branch(), upstream: m.upstream(), urls: map[string]string{}}
	for _, remote := range m.remotes {
		state.urls[remote.name] = remote.url
	}
	keptMap[pretendedCheckouts](m.ctx.Host)[m.repo.Folder] = state
	if m.folder.Kind == host.Absent {
		// The user may be one that this dry run has not made.
		access, _ := permissions{ownership: ownership{m.User, m.Group}}.access(m.ctx.Host)
		m.ctx.Host.PretendDirectory(m.folder, access)
	}
}
