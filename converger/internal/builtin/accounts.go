package builtin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// The actions that user and group share.
const (
	accountManage = "manage"
	accountModify = "modify"
	accountRemove = "remove"
)

// accountName is a name that no tool takes for an option, a number, a path or a list.
type accountName string

func (*accountName) Kind() string { return "string" }

func (n *accountName) Set(v any) error {
	if err := (*nonEmpty)(n).Set(v); err != nil {
		return err
	}
	name := string(*n)
	isOdd := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(":,/", r) }
	if strings.ContainsFunc(name, isOdd) || strings.ContainsAny(name[:1], "-+~#%") || strings.Trim(name, "0123456789.") == "" {
		return fmt.Errorf("cannot be %q; give a name that is not a number, holds no space, colon, comma or slash, and starts with none of - + ~ # %%", name)
	}
	return nil
}

// accountID is a uid or gid. Chef's data bags often hold one as text.
type accountID uint32

func (*accountID) Kind() string { return "int" }

func (id *accountID) Set(v any) error {
	var text resource.Text
	if err := text.Set(v); err != nil {
		return err
	}
	number, err := strconv.ParseUint(string(text), 10, 32)
	if err != nil || number == 1<<32-1 {
		return fmt.Errorf("must be a number from 0 to 4294967294, not %q", text)
	}
	*id = accountID(number)
	return nil
}

func (id accountID) String() string { return strconv.FormatUint(uint64(id), 10) }

func wantAccount(exists bool) []resource.Want {
	return []resource.Want{{Property: "exists", Value: strconv.FormatBool(exists)}}
}

// accountState maps each property of an account to its present value, spelled as a Want spells it.
// It is empty if the account does not exist.
type accountState map[string]string

// differences lists the wants that the state does not meet.
func (s accountState) differences(wants []resource.Want) (changes []event.Change) {
	for _, want := range wants {
		from := s[want.Property]
		if want.Property == "exists" {
			from = strconv.FormatBool(len(s) > 0)
		}
		if from != want.Value {
			changes = append(changes, event.Change{Property: want.Property, From: from, To: want.Value})
		}
	}
	return changes
}

// accountStep runs tools and then reads the account again, because they exit with 0 after some refusals.
func accountStep(ctx *resource.Context, changes []event.Change, read func(*host.Host) (accountState, error), pretend func(), tools ...command.Command) resource.Step {
	apply := func() error {
		for _, tool := range tools {
			if err := ctx.Host.Do(ctx, tool); err != nil {
				return err
			}
		}
		now, err := read(ctx.Host)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if now.differences([]resource.Want{{Property: change.Property, Value: change.To}}) != nil {
				return fmt.Errorf("%s reported success, but %s is not as asked; run it by hand to see why", tools[0].Args[0], change.Property)
			}
		}
		return nil
	}
	return resource.Step{Changes: changes, Apply: apply, Pretend: pretend}
}

// findAccount returns nil if there is no such account. With localOnly it does not ask directory services.
func findAccount(database *host.Accounts, name accountName, localOnly bool) (account *host.Account, err error) {
	defer func() {
		if account == nil {
			database.NoteAbsent()
		}
	}()
	if localOnly {
		return firstAccount(database, func(a host.Account) bool { return a.Name == string(name) })
	}
	return database.Find(string(name))
}

// assumeAccount prepares a pretend host, on which any account exists but one that is to be created.
func assumeAccount(database *host.Accounts, name accountName, action string) {
	if action == actionCreate {
		database.Retract(string(name))
	} else {
		database.Assume(string(name))
	}
}

func firstAccount(database *host.Accounts, matches func(host.Account) bool) (*host.Account, error) {
	all, err := database.Local()
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return &all[i], err
	}
	return nil, err
}

// refuseTakenID makes the same objection as useradd and groupadd, but while planning, so that a dry run shows it.
func refuseTakenID(database *host.Accounts, name accountName, id accountID) error {
	other, err := firstAccount(database, func(a host.Account) bool { return a.ID == uint32(id) && a.Name != string(name) })
	if other != nil {
		return fmt.Errorf("the number %s belongs to %s; choose another, or set non_unique: true", id, other.Name)
	}
	return err
}

func notLocalAccount(name accountName, change event.Change) error {
	return fmt.Errorf("%s comes from a directory service, so its %s cannot be changed here; change it there", name, change.Property)
}

// readAccountFile returns "" for a file that is not there.
func readAccountFile(h *host.Host, path string) (string, error) {
	const largest = 1 << 30
	entry, err := h.Inspect(path)
	if err == nil {
		entry, err = h.Follow(entry)
	}
	if err != nil || entry.Kind == host.Absent {
		return "", err
	}
	content, err := h.Read(entry, largest)
	if err != nil {
		return "", err
	}
	text, _, err := content.Load(content.Size)
	return text, err
}
