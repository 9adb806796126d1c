package pretend

import (
	"slices"
	"strconv"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// assumptions is the state of a machine that takes for granted what it cannot know. docs/pretend-host.md lists that.
type assumptions struct {
	// accounts holds each account that has been assumed or declared. It is true of one that is still only assumed.
	accounts map[assumedAccount]bool
	// listed holds the kinds of account whose file the machine's owner has given, and which are therefore not assumed.
	listed map[system.Assumable]bool
	// settledUnits holds the links whose presence an action has decided. See units.AssumeFor.
	settledUnits map[string]bool
	guesses      int
}

type assumedAccount struct {
	kind system.Assumable
	name string
}

// assume gives the machine the tools of a platform_family, and turns the assumptions on.
func (m *Machine) assume(family string, given map[string]string) {
	_, hasUsers := given["/etc/passwd"]
	_, hasGroups := given["/etc/group"]
	m.assumes = &assumptions{
		accounts: map[assumedAccount]bool{}, settledUnits: map[string]bool{},
		listed: map[system.Assumable]bool{system.AssumedUser: hasUsers, system.AssumedGroup: hasGroups},
	}
	stock := redHatAccounts
	switch family {
	case "debian":
		stock = debianAccounts
		m.WithApt()
	case "rhel", "fedora", "amazon":
		m.WithDnf()
	}
	m.withAccounts(stock)
	m.WithUnits()
	m.WithCron()
	m.WithGit(nil)
	m.WithKernel()
	m.WithMounts()
	m.WithSudo()
	// These tools would judge files and servers of which the machine knows only a part.
	for _, name := range []string{"apt-cache", "apt-get", "dnf", "findmnt", "visudo"} {
		if m.programs[name] != nil {
			m.Install(name, func(*Machine, system.Process) command.Result { return command.Result{} })
		}
	}
}

// Assumes implements system.Assumer.
func (m *Machine) Assumes() bool { return m.assumes != nil }

// Guesses implements system.Assumer.
func (m *Machine) Guesses() int { return m.assumes.guesses }

func (m *Machine) runAssuming(p system.Process) (command.Result, error) {
	switch {
	case p.Purpose == command.Question:
		return command.Result{}, noAnswer(p)
	case p.Purpose == command.Check, p.Purpose == command.Action, len(p.Args) == 0:
		m.assumes.guesses++
		return command.Result{}, nil
	}
	return m.runStandIn(p)
}

// Assume implements system.Assumer.
func (m *Machine) Assume(kind system.Assumable, name string) bool {
	if kind == system.AssumedUser || kind == system.AssumedGroup {
		return m.assumeAccount(assumedAccount{kind, name})
	} else if _, err := m.Lstat(name); err == nil {
		return false
	}
	var text string
	switch kind {
	case system.AssumedFolder:
		return m.MkdirAll(name, 0o755) == nil
	case system.AssumedFile:
		text = system.Placeholder(name)
	case system.AssumedTimeZone:
		text = utcRules
	}
	return m.Put(name, text, 0o644) == nil
}

// firstAssumedID is far from the numbers that useradd and recipes choose.
const firstAssumedID = 70000

// assumeAccount assumes each account only once, so that one which a resource has removed stays away.
func (m *Machine) assumeAccount(account assumedAccount) (added bool) {
	if _, isKnown := m.assumes.accounts[account]; isKnown || m.assumes.listed[account.kind] || !isAccountKey(account.name) {
		return false
	}
	err := m.editAccounts(func(a *accountFiles) error {
		added = a.addAssumed(account)
		return nil
	})
	m.assumes.accounts[account] = added
	return added && err == nil
}

func isAccountKey(key string) bool {
	return key != "" && key[0] != '-' && key[0] != '+' && !slices.ContainsFunc([]byte(key), func(c byte) bool { return c <= ' ' || c == ':' })
}

// addAssumed gives a user a group of the same name, as packages do. An account that is asked for by number is named by it.
func (a *accountFiles) addAssumed(account assumedAccount) bool {
	name, id, known := account.name, account.name, a.m.assumes.accounts
	if !isDigits(name) {
		id = strconv.Itoa(firstAssumedID + len(known))
	}
	if account.kind == system.AssumedUser && a.users.findNameOrID(name) != nil {
		return false
	}
	group := a.groups.findNameOrID(name)
	lacksGroup := group == nil
	if lacksGroup {
		group = []string{name, "x", id, ""}
		if !a.m.assumes.listed[system.AssumedGroup] {
			a.groups, known[assumedAccount{system.AssumedGroup, name}] = append(a.groups, group), true
		}
	}
	if account.kind == system.AssumedGroup {
		return lacksGroup
	}
	a.users = append(a.users, []string{name, "x", id, group[idField], "", "/home/" + name, "/bin/sh"})
	// It has a password, so that both lock and unlock can work.
	a.shadows = append(a.shadows, []string{name, "$6$assumed", "", "", "", "", "", "", ""})
	return true
}

// Retract implements system.Assumer.
func (m *Machine) Retract(kind system.Assumable, name string) {
	account := assumedAccount{kind, name}
	if m.assumes.accounts[account] {
		_ = m.editAccounts(func(a *accountFiles) error { // the tool that creates it reports files that it cannot read
			if kind == system.AssumedUser {
				a.users.remove(name)
				a.shadows.remove(name)
			} else {
				a.groups.remove(name)
			}
			return nil
		})
		m.assumes.accounts[account] = false
	}
}
