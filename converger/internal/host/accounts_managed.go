package host

import (
	"maps"
	"slices"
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
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pretended == nil {
		a.pretended = map[string]*Account{}
	}
	a.pretended[name] = account
	a.known, a.local = nil, nil
}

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
