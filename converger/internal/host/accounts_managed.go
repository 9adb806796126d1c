package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Get returns the account with this name or number, which must exist.
func (a *Accounts) Get(nameOrNumber string) (Account, error) {
	found, err := a.need(nameOrNumber)
	if err != nil {
		return Account{}, err
	} else if found == nil {
		return Account{}, a.unknown(nameOrNumber)
	}
	return *found, nil
}

// need is Find for an account that must exist.
func (a *Accounts) need(nameOrNumber string) (*Account, error) {
	found, err := a.Find(nameOrNumber)
	if found == nil && err == nil && a.Assume(nameOrNumber) {
		return a.Find(nameOrNumber)
	}
	return found, err
}

// Local lists the accounts of the local file. It starts no process.
func (a *Accounts) Local() ([]Account, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	err := a.load()
	all := make([]Account, len(a.local))
	for i, found := range a.local {
		all[i] = *found
	}
	return all, err
}

// Pretend makes later look-ups in a dry run find this account, in place of any of its name.
func (a *Accounts) Pretend(account Account) {
	account.IsLocal = true
	a.pretend(account.Name, &account)
}

// PretendRemove makes later look-ups in a dry run miss this name.
func (a *Accounts) PretendRemove(name string) { a.pretend(name, nil) }

func (a *Accounts) pretend(name string, account *Account) {
	a.pretendFile(name, account)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pretended == nil {
		a.pretended = map[string]*Account{}
	}
	a.pretended[name] = account
	a.known, a.local = nil, nil
}

// pretendFile shows the change in the local file too, where recipe code and commands look.
func (a *Accounts) pretendFile(name string, account *Account) {
	h := a.host
	if h.doubts.isUnsure {
		h.PretendUnsure(Subject{a.noun, name})
	}
	h.PretendToolFiles(a.file+"-", "/etc/shadow", "/etc/gshadow", "/etc/subuid", "/etc/subgid", "/var/mail/"+name)
	entry, err := h.resolve(a.file, followLast)
	var content Content
	if err == nil {
		content, err = h.Read(entry, entry.Size)
	}
	if err != nil || content.open != nil {
		h.PretendToolFiles(a.file)
		return
	}
	lines := slices.Collect(strings.Lines(content.text))
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") })
	switch {
	case account != nil && i >= 0:
		lines[i] = a.line(account, strings.Split(lines[i], ":")[1])
	case account != nil:
		lines = append(lines, a.line(account, "x"))
	case i >= 0:
		lines = slices.Delete(lines, i, i+1)
	}
	h.PretendWrite(entry, Write{Content: Text(strings.Join(lines, ""))})
}

// line spells an account as its file does.
func (a *Accounts) line(account *Account, password string) string {
	if a == a.host.Groups {
		return fmt.Sprintf("%s:%s:%d:%s\n", account.Name, password, account.ID, strings.Join(account.Members, ","))
	}
	return fmt.Sprintf("%s:%s:%d:%d:%s:%s:%s\n", account.Name, password, account.ID, account.GID, account.Comment, account.Home, account.Shell)
}

// NoteAbsent raises a doubt if a pending change, such as a package, may add the account that was not found.
func (a *Accounts) NoteAbsent() { a.host.NoteSubject(Subject{Type: "new " + a.noun}) }

// PretendMayAdd notes that the change may add accounts whose names are not known.
func (a *Accounts) PretendMayAdd() { a.host.PretendUnsure(Subject{Type: "new " + a.noun}) }

// layPretended changes what was just loaded. What it hides counts as asked, or getent would find it.
func (a *Accounts) layPretended() {
	a.local = slices.DeleteFunc(a.local, func(found *Account) bool {
		_, isHidden := a.pretended[found.Name]
		if isHidden {
			a.known[found.Name], a.known[found.number()] = nil, nil
		}
		return isHidden
	})
	for _, name := range slices.Sorted(maps.Keys(a.pretended)) {
		if account := a.pretended[name]; account != nil {
			a.local = append(a.local, account)
		}
	}
}
