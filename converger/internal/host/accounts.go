package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// Accounts is a database of users or groups: the local file, then getent for what that lacks,
// since a static binary cannot load the modules that reach LDAP or SSSD.
type Accounts struct {
	host                 *Host
	kind                 system.Assumable
	noun, database, file string

	mutex sync.Mutex
	// known has each account by name and by number, and nil for one that getent lacks too.
	known map[string]*Account
	local []*Account
	// pretended is what a dry run has made of each name, and nil for one that it removed.
	pretended map[string]*Account
}

// Account is a user or a group.
type Account struct {
	Name string
	ID   uint32
	// IsLocal is false for one that only a directory service has.
	IsLocal bool
	// GID, Comment, Home and Shell are a user's.
	GID                  uint32
	Comment, Home, Shell string
	// Members is a group's.
	Members []string
}

func (h *Host) forgetAccounts() {
	for _, a := range []*Accounts{h.Users, h.Groups} {
		a.mutex.Lock()
		a.known, a.local = nil, nil
		a.mutex.Unlock()
	}
}

// ID returns the number of an account. One given as a number need not exist.
func (a *Accounts) ID(nameOrNumber string) (uint32, error) {
	if id, ok := parseID(nameOrNumber); ok {
		return id, nil
	}
	found, err := a.Get(nameOrNumber)
	return found.ID, err
}

// Name is for showing an account: its name if one can be found, else its number.
func (a *Accounts) Name(id uint32) string {
	number := strconv.FormatUint(uint64(id), 10)
	if found, _ := a.Find(number); found != nil {
		return found.Name
	}
	return number
}

// Canonical gives the same word for every way to spell one account.
func (a *Accounts) Canonical(nameOrNumber string) string {
	if id, isNumber := parseID(nameOrNumber); isNumber {
		return a.Name(id)
	} else if found, _ := a.Find(nameOrNumber); found != nil {
		return a.Name(found.ID)
	}
	return nameOrNumber
}

func (a *Accounts) unknown(name string) error {
	return Missing(fmt.Sprintf("there is no %s %q; create it first, or check the spelling", a.noun, name))
}

// Find returns the account with this name or number, or nil. The caller must not change it.
func (a *Accounts) Find(key string) (*Account, error) {
	a.host.NoteSubject(Subject{a.noun, key})
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if err := a.load(); err != nil {
		return nil, err
	}
	found, asked := a.known[key]
	if !asked {
		line, err := a.host.getent(a.database, key)
		if err != nil {
			return nil, err
		}
		found = parseAccount(line)
		// getent reads "+0", " 0" and 2^32 as the number 0, which would turn a mistake into root.
		if isNumeric := strings.Trim(key, " \t\n+-0123456789") == ""; isNumeric && found != nil && !found.hasNumber(key) {
			found = nil
		}
		a.known[key] = found
	}
	return found, nil
}

func (a *Accounts) load() error {
	if a.known != nil {
		return nil
	}
	text, err := a.host.System.ReadFile(a.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("read", a.file, err)
	}
	a.known = map[string]*Account{}
	for line := range strings.Lines(string(text)) {
		if found := parseAccount(line); found != nil {
			found.IsLocal = true
			a.local = append(a.local, found)
		}
	}
	a.layPretended()
	// The first line for a name or number wins.
	for _, found := range slices.Backward(a.local) {
		a.known[found.Name], a.known[found.number()] = found, found
	}
	return nil
}

// groupsOf lists the groups that a login would give the user.
func (a *Accounts) groupsOf(user *Account) ([]uint32, error) {
	ids := []uint32{user.GID}
	if !user.IsLocal {
		line, err := a.host.getent("initgroups", user.Name)
		for field := range strings.FieldsSeq(strings.TrimPrefix(line, user.Name)) {
			if id, ok := parseID(field); ok {
				ids = append(ids, id)
			}
		}
		return ids, err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	err := a.load()
	for _, group := range a.local {
		if group.ID != user.GID && slices.Contains(group.Members, user.Name) {
			ids = append(ids, group.ID)
		}
	}
	return ids, err
}

func (a *Account) number() string { return strconv.FormatUint(uint64(a.ID), 10) }

func (a *Account) hasNumber(text string) bool {
	id, ok := parseID(text)
	return ok && id == a.ID
}

// parseAccount reads a line of passwd or group, and returns nil for comments and NIS markers.
func parseAccount(line string) *Account {
	fields := strings.Split(strings.TrimSpace(line), ":")
	if len(fields) < 4 || fields[0] == "" || strings.ContainsAny(fields[0][:1], "#+-") {
		return nil
	}
	found := &Account{Name: fields[0]}
	var ok bool
	if found.ID, ok = parseID(fields[2]); ok && len(fields) >= 6 {
		found.Comment, found.Home, found.Shell = fields[4], fields[5], strings.Join(fields[6:], ":")
		found.GID, ok = parseID(fields[3])
	} else {
		found.Members = strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' })
	}
	if !ok {
		return nil
	}
	return found
}

// parseID refuses the largest number, which to the kernel means "leave it alone".
func parseID(text string) (uint32, bool) {
	if text == "" || text[0] > '9' {
		return 0, false
	}
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil && id != math.MaxUint32
}

// getent returns "" if there is no such entry, or no getent to ask.
func (h *Host) getent(database, key string) (string, error) {
	const notFound = 2
	result, err := h.start(context.Background(), h.AsTool(command.Command{
		Args: []string{"getent", "--", database, key}, Timeout: time.Minute, Whole: true,
	}))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("getent %s %s: %w", database, key, err)
	case result.Status != 0 && result.Status != notFound:
		return "", &command.Error{Reason: fmt.Sprintf("getent %s %s exited with status %d", database, key, result.Status), Output: result.Output()}
	}
	return result.Stdout, nil
}
