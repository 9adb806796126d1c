package builtin

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// noHome is the home of accounts that must have none. Debian's policy forbids creating it.
const noHome = "/nonexistent"

// planMissingHome makes the home of a user who already exists, which usermod never does.
func (u *user) planMissingHome(h *host.Host, found *host.Account) ([]resource.Step, error) {
	if !u.ManageHome || found == nil {
		return nil, nil
	}
	after := *found
	if u.Home != nil {
		after.Home = string(*u.Home)
	}
	if !found.IsLocal || !filepath.IsAbs(after.Home) || host.CleanPath(after.Home) == noHome {
		return nil, nil
	}
	// If the old home exists, usermod moves it.
	for _, path := range []string{found.Home, after.Home} {
		// A file server may keep even root from looking, and then the homes are its business.
		if exists, err := h.Exists(path); exists || errors.Is(err, fs.ErrPermission) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	// The home goes to the uid and gid that the user will have after usermod.
	if _, err := u.options(h, u.state(h, found).differences(u.passwdWants(h)), &after, "--home"); err != nil {
		return nil, err
	}
	defaults, err := readAccountDefaults(h)
	if err != nil {
		return nil, err
	}
	parts, err := defaults.planHome(h, after)
	if err != nil || parts == nil {
		return nil, err
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: "home folder", To: after.Home}},
		Apply: func() error {
			// A home is the user's, as one from useradd is, so no rollback or prune may delete it.
			defer h.TakeEffects()
			for _, part := range parts {
				if err := part.Apply(); err != nil {
					return err
				}
			}
			return nil
		},
		Pretend: func() { defaults.pretendHome(h, after) },
	}}, nil
}

// pretendHome shows a new home to the rest of a dry run. An error is left for the real run to report.
func (d accountDefaults) pretendHome(h *host.Host, user host.Account) {
	parts, _ := d.planHome(h, user)
	for _, part := range parts {
		part.Pretend()
	}
}

// pretendMovedHome shows a dry run the folder that usermod moves a home to, but not its content.
func pretendMovedHome(h *host.Host, from string, user host.Account) {
	old, oldErr := h.Inspect(from)
	moved, err := h.Inspect(user.Home)
	if oldErr == nil && err == nil && old.Kind == host.Directory && moved.Kind == host.Absent {
		h.PretendDirectory(moved, host.Access{UID: host.To(user.ID), GID: host.To(user.GID), Mode: host.To(old.Mode)})
	}
}

// planHome lays out a new home as useradd would. It has no steps if anything is at that path.
func (d accountDefaults) planHome(h *host.Host, user host.Account) ([]resource.Step, error) {
	home, err := h.Inspect(user.Home)
	if err != nil || home.Kind != host.Absent {
		return nil, err
	}
	access := host.Access{UID: host.To(user.ID), GID: host.To(user.GID), Mode: host.To(d.number("HOME_MODE", 0o777&^d.number("UMASK", 0o22)))}
	steps, err := (&directory{Recursive: true}).planCreate(h, home, access)
	if err != nil {
		return nil, err
	}
	skeleton, err := findFolder(h, nonEmpty(cmp.Or(d["SKEL"], "/etc/skel")))
	if err != nil {
		return nil, err
	}
	copies, err := planSkeleton(h, skeleton, home.Path, access)
	return append(steps, copies...), err
}

// planSkeleton copies the files, folders and links in a folder to a new one, and gives them to the user.
func planSkeleton(h *host.Host, from host.Entry, to string, owner host.Access) (steps []resource.Step, err error) {
	names, err := h.List(from)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		source, err := h.Inspect(filepath.Join(from.Path, name))
		if err != nil {
			return nil, err
		}
		made, access := host.Entry{Path: filepath.Join(to, name)}, host.Access{UID: owner.UID, GID: owner.GID}
		var own, inner []resource.Step
		switch source.Kind {
		case host.Directory:
			access.Mode = host.To(source.Mode)
			if own, err = new(directory).planCreate(h, made, access); err == nil {
				inner, err = planSkeleton(h, source, made.Path, owner)
			}
		case host.Symlink:
			own = (&link{To: nonEmpty(source.Target)}).planSymbolic(h, made, access)
		case host.File:
			access.Mode = host.To(source.Mode)
			write := host.Write{Access: access}
			write.Content, err = h.Read(source, largestDiffed)
			own = []resource.Step{{Apply: func() error { return h.WriteFile(made, write) }, Pretend: func() { h.PretendWrite(made, write) }}}
		default:
		}
		if err != nil {
			return nil, err
		}
		steps = append(append(steps, own...), inner...)
	}
	return steps, nil
}
