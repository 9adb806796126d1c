package git

import (
	"slices"
	"strings"
)

const heads = "refs/heads/"

// Upstream is the remote and the branch there that a local branch follows, as "origin/main", or "".
func (c Checkout) Upstream(branch string) (string, error) {
	remote, err := c.ask("config", "--get", "branch."+branch+".remote")
	if err != nil || remote == "" {
		return "", err
	}
	ref, err := c.ask("config", "--get", "branch."+branch+".merge")
	return remote + "/" + strings.TrimPrefix(ref, heads), err
}

// Track makes a branch follow the remote's, as a clone does.
func (c Checkout) Track(branch, remote string, target Target) error {
	for _, setting := range [][2]string{{"remote", remote}, {"merge", target.Ref}} {
		if err := c.do("config", "--local", "--replace-all", "--", "branch."+branch+"."+setting[0], setting[1]); err != nil {
			return err
		}
	}
	// A clone of a single branch knows no other, and git would find no upstream in it.
	fetched, err := c.ask("config", "--get-all", "remote."+remote+".fetch")
	if err != nil || strings.Contains(fetched, heads+"*:") || strings.Contains(fetched, target.Ref+":") {
		return err
	}
	return c.do("remote", "set-branches", "--add", "--", remote, target.Branch())
}

// clashing lists the names under prefix that cannot exist beside name, as release cannot beside release/1.
func (c Checkout) clashing(prefix, name string) ([]string, error) {
	first, _, _ := strings.Cut(name, "/")
	listing, err := c.ask("for-each-ref", "--format=%(refname)", prefix+first)
	var found []string
	for _, ref := range strings.Fields(listing) {
		if other := strings.TrimPrefix(ref, prefix); strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			found = append(found, other)
		}
	}
	return found, err
}

// Obstacle is a local branch that must go, or be reset, before another can be checked out.
type Obstacle struct {
	Branch string
	// SaveAs is the new name of a branch that has commits of its own, and otherwise "".
	SaveAs string
}

// Obstacles lists what is in the way of checking out branch at commit. It must be called before a
// fetch, which forgets which commits came from the remote.
func (c Checkout) Obstacles(branch, commit string) ([]Obstacle, error) {
	names, err := c.clashing(heads, branch)
	if err != nil {
		return nil, err
	}
	var obstacles []Obstacle
	for _, name := range append(names, branch) {
		tip, err := c.commit(heads + name)
		if err != nil {
			return nil, err
		} else if tip == "" {
			continue
		}
		own, err := c.ask("rev-list", "--max-count=1", tip, "--not", "--remotes", "--tags", "--")
		switch {
		case err != nil:
			return nil, err
		case own != "" && tip != commit:
			obstacles = append(obstacles, Obstacle{name, "saved-" + strings.ReplaceAll(name, "/", "-") + "-" + tip[:12]})
		case slices.Contains(names, name):
			obstacles = append(obstacles, Obstacle{Branch: name})
		}
	}
	return obstacles, nil
}

// Clear renames or deletes an obstacle. It leaves the working tree alone.
func (c Checkout) Clear(o Obstacle) error {
	if o.SaveAs != "" {
		return c.do("branch", "--move", "--force", "--", o.Branch, o.SaveAs)
	}
	// git does not delete the branch that it is on.
	current, err := c.Branch()
	if err == nil && current == o.Branch {
		err = c.Point("HEAD")
	}
	if err != nil {
		return err
	}
	return c.do("branch", "--quiet", "--delete", "--force", "--", o.Branch)
}

// forgetClashing deletes the remote-tracking branches that would keep target's from being fetched.
// The remote cannot have them any more.
func (c Checkout) forgetClashing(remote string, target Target) error {
	if target.Branch() == "" {
		return nil
	}
	prefix := "refs/remotes/" + remote + "/"
	names, err := c.clashing(prefix, target.Branch())
	for i := 0; i < len(names) && err == nil; i++ {
		err = c.do("update-ref", "-d", prefix+names[i])
	}
	return err
}
