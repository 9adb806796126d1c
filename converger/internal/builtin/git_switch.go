package builtin

import (
	"fmt"

	"agentd/converger/event"
	"agentd/converger/internal/git"
)

// move brings a repository from what was found to the target.
func (m *gitMove) move(found gitState) (err error) {
	for _, remote := range m.remotes {
		if err := m.repo.SetURL(remote.name, remote.url); err != nil {
			return err
		}
	}
	moves := found.head != m.target.Commit
	switches := m.EnableCheckout && found.branch != m.branch()
	follows := m.upstream() != "" && (switches || found.upstream != m.upstream())
	var obstacles []git.Obstacle
	if switches && m.branch() != "" && !m.isNew {
		if obstacles, err = m.repo.Obstacles(m.branch(), m.target.Commit); err != nil {
			return err
		}
	}
	if moves || follows {
		m.ctx.Progress("fetching " + string(m.Revision))
		if err := m.repo.Fetch(string(m.Remote), m.target, int(m.Depth)); err != nil {
			return err
		}
	}
	if replacesFiles := moves || found.lacksFiles; replacesFiles || switches || follows {
		if err := m.switchOver(obstacles, replacesFiles); err != nil {
			return err
		}
	}
	if m.EnableSubmodules && (moves || found.lacksFiles || found.staleSubmodules) {
		m.ctx.Progress("updating submodules")
		return m.repo.UpdateSubmodules()
	}
	return nil
}

// switchOver keeps local changes unless it replaces the files.
func (m *gitMove) switchOver(obstacles []git.Obstacle, replacesFiles bool) error {
	if !m.EnableCheckout {
		return m.repo.Point(m.target.Commit)
	}
	for _, obstacle := range obstacles {
		if err := m.repo.Clear(obstacle); err != nil {
			return err
		}
		if obstacle.SaveAs != "" {
			m.ctx.Log(event.Warn, fmt.Sprintf("the branch %s in %s had local commits, so it is kept as %s", obstacle.Branch, m.folder.Path, obstacle.SaveAs))
		}
	}
	if m.upstream() != "" {
		if err := m.repo.Track(m.branch(), string(m.Remote), m.target); err != nil {
			return err
		}
	}
	return m.repo.Switch(m.target.Commit, m.branch(), replacesFiles)
}
