package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// shadowProperties are those of a user that /etc/shadow keeps.
type shadowProperties struct {
	Password passwordHash `prop:"password,sensitive" doc:"The password's hash, as from openssl passwd -6, or \"*\" for none. A locked password stays locked."`
	Expires  expiryDate   `prop:"expire_date" doc:"The day on which the account stops working, as YYYY-MM-DD, or \"never\"."`
	Inactive *int         `prop:"inactive" doc:"For how many days an expired password may still be changed at login, or -1 for no limit."`
}

type passwordHash string

func (*passwordHash) Kind() string { return "string" }

func (p *passwordHash) Set(v any) error {
	if err := (*nonEmpty)(p).Set(v); err != nil {
		return err
	}
	isOdd := func(r rune) bool { return r == ':' || unicode.IsSpace(r) || unicode.IsControl(r) }
	if hash := string(*p); !strings.ContainsAny(hash[:1], "$!*") || strings.ContainsFunc(hash, isOdd) {
		return errors.New(`must be a hash on one line, not the password itself; make one with openssl passwd -6, or give "*" for none`)
	}
	return nil
}

type expiryDate string

const neverExpires = "never"

func (*expiryDate) Kind() string { return "string" }

func (e *expiryDate) Set(v any) error {
	if err := (*nonEmpty)(e).Set(v); err != nil || *e == neverExpires {
		return err
	}
	// Day 0 means "never" to some programs.
	if day, err := time.Parse(time.DateOnly, string(*e)); err != nil || day.Unix() <= 0 {
		return fmt.Errorf(`must be a day after 1970-01-01 as YYYY-MM-DD, or "never", not %q`, *e)
	}
	return nil
}

// shadowEntry is a line of /etc/shadow, with dates in the words of the properties.
type shadowEntry struct{ hash, expires, inactive string }

// newShadow is the entry of a new user. The host's defaults decide its other fields, so they are left
// unknown here, and a recipe's values for them always count as changes.
var newShadow = shadowEntry{hash: "!"}

// pretendedShadow holds the entries that a dry run has changed.
type pretendedShadow map[accountName]shadowEntry

func readShadow(h *host.Host, name accountName) (shadowEntry, error) {
	if entry, found := keptMap[pretendedShadow](h)[name]; found {
		return entry, nil
	}
	text, err := readAccountFile(h, "/etc/shadow")
	if err != nil {
		return shadowEntry{}, err
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, string(name)+":") {
			continue
		}
		if fields := strings.Split(line, ":"); len(fields) >= 8 {
			entry := shadowEntry{hash: fields[1], expires: neverExpires, inactive: cmp.Or(fields[6], "-1")}
			if days, err := strconv.Atoi(fields[7]); err == nil && days >= 0 {
				entry.expires = time.Unix(0, 0).UTC().AddDate(0, 0, days).Format(time.DateOnly)
			}
			return entry, nil
		}
	}
	return shadowEntry{}, fmt.Errorf("/etc/shadow has no entry for %s; for a local user run pwconv, and for any other use its directory service", name)
}

// showHash gives a digest of a hash, since changes are logged. It ignores the "!" of a lock, which is a property of its own.
func showHash(hash string) string {
	if hash != "" {
		hash = cmp.Or(strings.TrimLeft(hash, "!"), "!")
	}
	return host.Text(hash).Digest
}

func (e shadowEntry) isLocked() bool { return strings.HasPrefix(e.hash, "!") }

func (e shadowEntry) state() accountState {
	return accountState{"password": showHash(e.hash), "locked": strconv.FormatBool(e.isLocked()), "expire_date": e.expires, "inactive": e.inactive}
}

func wantLocked(locked bool) []resource.Want {
	return []resource.Want{{Property: "locked", Value: strconv.FormatBool(locked)}}
}

func (p *shadowProperties) shadowWants() (wants []resource.Want) {
	if p.Password != "" {
		wants = append(wants, resource.Want{Property: "password", Value: showHash(string(p.Password))})
	}
	if strings.HasPrefix(string(p.Password), "!") {
		wants = append(wants, wantLocked(true)...)
	}
	if p.Expires != "" {
		wants = append(wants, resource.Want{Property: "expire_date", Value: string(p.Expires)})
	}
	if p.Inactive != nil {
		wants = append(wants, resource.Want{Property: "inactive", Value: strconv.Itoa(max(*p.Inactive, -1))})
	}
	return wants
}

// planShadow also serves new users. useradd would show the hash on its command line, and it gives a
// system account no expiry.
func (p *shadowProperties) planShadow(ctx *resource.Context, name accountName, isNew bool) (steps []resource.Step, err error) {
	wants, entry := p.shadowWants(), newShadow
	if wants == nil {
		return nil, nil
	}
	if !isNew {
		if entry, err = readShadow(ctx.Host, name); err != nil {
			return nil, err
		}
	}
	for _, change := range entry.state().differences(wants) {
		var tool command.Command
		switch change.Property {
		case "expire_date":
			entry.expires = change.To
			tool = host.Tool("usermod", "--expiredate", strings.TrimPrefix(change.To, neverExpires), "--", string(name))
			tool.Env = map[string]string{"TZ": "UTC"}
		case "inactive":
			entry.inactive = change.To
			tool = host.Tool("usermod", "--inactive", change.To, "--", string(name))
		default:
			entry.hash = p.newHash(entry)
			tool = host.Tool("chpasswd", "--encrypted")
			tool.Input = string(name) + ":" + entry.hash + "\n"
		}
		steps = append(steps, shadowStep(ctx, name, entry, []event.Change{change}, tool))
	}
	return steps, nil
}

// newHash keeps a lock that was put on a real password. A bare "!" only says that none was ever set.
func (p *shadowProperties) newHash(old shadowEntry) string {
	if old.isLocked() && strings.Trim(old.hash, "!*") != "" {
		return "!" + strings.TrimLeft(string(p.Password), "!")
	}
	return string(p.Password)
}

func shadowStep(ctx *resource.Context, name accountName, after shadowEntry, changes []event.Change, tools ...command.Command) resource.Step {
	read := func(h *host.Host) (accountState, error) {
		now, err := readShadow(h, name)
		return now.state(), err
	}
	return accountStep(ctx, changes, read, func() { keptMap[pretendedShadow](ctx.Host)[name] = after }, tools...)
}

func planPasswordLock(ctx *resource.Context, name accountName, lock bool) ([]resource.Step, error) {
	entry, err := readShadow(ctx.Host, name)
	if err != nil || entry.isLocked() == lock {
		return nil, err
	}
	changes, bare := entry.state().differences(wantLocked(lock)), strings.TrimLeft(entry.hash, "!")
	if lock {
		entry.hash = "!" + bare
		return []resource.Step{shadowStep(ctx, name, entry, changes, host.Tool("usermod", "--lock", "--", string(name)))}, nil
	} else if bare == "" {
		return nil, fmt.Errorf(`%s has no password, so unlocking would let anyone in; first give password a hash, or "*" for SSH keys only`, name)
	}
	// usermod takes off one "!" at a time, and passwd -l puts on two on some systems.
	tools := slices.Repeat([]command.Command{host.Tool("usermod", "--unlock", "--", string(name))}, len(entry.hash)-len(bare))
	entry.hash = bare
	return []resource.Step{shadowStep(ctx, name, entry, changes, tools...)}, nil
}
