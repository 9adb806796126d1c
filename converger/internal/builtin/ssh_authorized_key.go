package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var sshAuthorizedKeyType = resource.Define[sshAuthorizedKey](resource.Type{
	Name:        "ssh_authorized_key",
	Description: "Public keys that may log in as a user. A key is known by its bytes, whatever its comment and options.",
	Example: `ssh_authorized_key("backup", {
  user: "deploy",
  key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f backup",
  options: ["restrict", "from=10.0.0.0/8"],
})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Add the keys, or bring their options and comments into line."},
		{Name: actionDelete, Description: "Take the keys out."},
	},
})

type sshAuthorizedKey struct {
	User      account        `prop:"user,required" doc:"Whom the keys log in as."`
	Keys      []sshKey       `prop:"key,required" doc:"A line of a .pub file or of authorized_keys, or a list of them."`
	Options   []sshKeyOption `prop:"options" doc:"Options for each key, as NAME or NAME=VALUE, whose value is quoted for you, or joined by commas as in authorized_keys."`
	Exclusive bool           `prop:"exclusive" default:"false" doc:"With create, take all other keys out of the file."`
	Path      nonEmpty       `prop:"path,path" doc:"The file, if it is not .ssh/authorized_keys in the user's home. Its folder must exist, and a new one belongs to the agent's user, with mode 0644."`
}

func (s *sshAuthorizedKey) Validate() error {
	for i, key := range s.Keys {
		if key.options != "" && len(s.Options) > 0 {
			return errors.New("a key has options of its own, and options is given too; keep one of the two")
		}
		if slices.ContainsFunc(s.Keys[:i], func(k sshKey) bool { return k.fingerprint == key.fingerprint && k.line != key.line }) {
			return fmt.Errorf("the key %s is listed twice, with different comments or options; keep one", key.fingerprint)
		}
	}
	return nil
}

// lines maps each key's fingerprint to the line that the action must leave, or to "" if it must leave none.
func (s *sshAuthorizedKey) lines(action string) map[string]string {
	options := strings.Join(plainTexts(s.Options), ",")
	lines := map[string]string{}
	for _, key := range s.Keys {
		if lines[key.fingerprint] = ""; action == actionCreate {
			lines[key.fingerprint] = strings.TrimSpace(options + " " + key.line)
		}
	}
	return lines
}

func (s *sshAuthorizedKey) Wants(_ *resource.Context, action string) (wants []resource.Want, err error) {
	lines := s.lines(action)
	fingerprints := slices.Sorted(maps.Keys(lines))
	for _, fingerprint := range fingerprints {
		wants = append(wants, resource.Want{Property: "key " + fingerprint, Value: lines[fingerprint]})
	}
	if s.Exclusive && action == actionCreate {
		wants = append(wants, resource.Want{Property: "keys", Value: strings.Join(fingerprints, " ")})
	}
	return wants, nil
}

// edit returns the new text of the file, and how its keys change. Other lines stay byte for byte.
func (s *sshAuthorizedKey) edit(old, action string) (string, []event.Change, error) {
	lines, state := s.lines(action), accountState{}
	var kept, present []string
	for line := range strings.Lines(old) {
		key := parseSSHKey(line)
		wanted, isManaged := lines[key.fingerprint]
		switch earlier := state["key "+key.fingerprint]; {
		case key.fingerprint == "":
			kept = append(kept, line)
			continue
		case earlier != "":
			// A key that is listed again counts as a difference, and only its first line stays.
			key.line, wanted = earlier+"\n"+key.line, ""
		}
		state["key "+key.fingerprint], present = key.line, append(present, key.fingerprint)
		if wanted != "" {
			kept = append(kept, wanted+"\n")
		} else if !isManaged && (!s.Exclusive || action == actionDelete) {
			kept = append(kept, line)
		}
	}
	text := strings.Join(kept, "")
	for _, key := range s.Keys {
		if line := lines[key.fingerprint]; line != "" && state["key "+key.fingerprint] == "" {
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += "\n"
			}
			text, lines[key.fingerprint] = text+line+"\n", ""
		}
	}
	state["keys"] = strings.Join(sortedNames(present), " ")
	wants, err := s.Wants(nil, action)
	if changes := state.differences(wants); changes != nil {
		return text, changes, err
	}
	return old, nil, err
}

func (s *sshAuthorizedKey) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	owner, err := ctx.Host.Users.Get(string(s.User))
	if errors.Is(err, fs.ErrNotExist) && action == actionDelete {
		if s.Path == "" {
			return nil, nil
		}
	} else if err != nil {
		return nil, err
	}
	entry, old, err := s.inspect(ctx.Host, owner)
	if err != nil {
		return nil, err
	}
	oldText, isWhole, err := old.Load(largestKeysFile)
	if err != nil {
		return nil, err
	} else if !isWhole {
		return nil, fmt.Errorf("%s holds %d bytes, too many for a list of keys; look at what is in it", entry.Path, old.Size)
	}
	text, changes, err := editAndNote(ctx, entry, oldText, func(text string) (string, []event.Change, error) {
		return s.edit(text, action)
	})
	if err != nil || changes == nil {
		return nil, err
	}
	write := host.Write{Content: host.Text(text)}
	var steps []resource.Step
	if entry.Kind == host.Absent {
		if steps, write.Access, err = s.planNewFile(ctx, entry, owner); err != nil {
			return nil, err
		}
	}
	content, texts, err := contentChange(old, write.Content)
	return append(steps, resource.Step{
		Changes: append(changes, content), Text: texts,
		Apply:   func() error { return ctx.Host.WriteFile(entry, write) },
		Pretend: func() { ctx.Host.PretendWrite(entry, write) },
	}), err
}

const largestKeysFile = 16 << 20

func (s *sshAuthorizedKey) inspect(h *host.Host, owner host.Account) (entry host.Entry, content host.Content, err error) {
	path := string(s.Path)
	if path == "" {
		if path = owner.Home + "/.ssh/authorized_keys"; !filepath.IsAbs(owner.Home) {
			return entry, content, fmt.Errorf("%s has no home; give it one, or give path", owner.Name)
		}
	}
	entry, err = inspectAndFollow(h, path, "create that file, or delete the link")
	switch {
	case err != nil || entry.Kind == host.Absent:
		return entry, content, err
	case entry.Kind != host.File:
		return entry, content, wrongKind(entry, host.File, "delete it first")
	}
	content, err = h.Read(entry, largestKeysFile)
	return entry, content, err
}

// planNewFile makes .ssh if that is missing, and returns the owner and mode for the new file.
func (s *sshAuthorizedKey) planNewFile(ctx *resource.Context, entry host.Entry, owner host.Account) ([]resource.Step, host.Access, error) {
	if s.Path != "" {
		return nil, host.Access{Mode: host.To(0o644)}, entry.Unreachable
	}
	access := host.Access{UID: host.To(owner.ID), GID: host.To(owner.GID), Mode: host.To(0o600)}
	if !entry.LacksFolder() {
		return nil, access, entry.Unreachable
	}
	folder, err := ctx.Host.Inspect(filepath.Dir(entry.Path))
	if err != nil {
		return nil, access, err
	} else if folder.Unreachable != nil {
		return nil, access, host.Missing(fmt.Sprintf("the home %s does not exist; declare the user with manage_home: true, or declare the folder", owner.Home))
	}
	steps, err := new(directory).planCreate(ctx.Host, folder, host.Access{UID: access.UID, GID: access.GID, Mode: host.To(0o700)})
	return steps, access, err
}
