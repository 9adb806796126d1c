package pretend

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// WithAccounts adds the tools of the shadow suite and getent, with Debian's settings and its best-known
// accounts. They keep their state in /etc/passwd, /etc/group and /etc/shadow.
func (m *Machine) WithAccounts() { m.withAccounts(debianAccounts) }

func (m *Machine) withAccounts(stock stockAccounts) {
	m.putDefaults(map[string]string{
		"/etc/login.defs":      "UMASK 022\nUID_MIN 1000\nUID_MAX 60000\nGID_MIN 1000\nGID_MAX 60000\nUSERGROUPS_ENAB yes\n",
		"/etc/default/useradd": "SHELL=/bin/sh\n",
		"/etc/skel/.bashrc":    "",
		"/etc/skel/.profile":   "",
	})
	if !m.hasPath("/etc/shadow") {
		_ = m.Put("/etc/shadow", "", 0o640) // the tools report a file that is missing
	}
	_ = m.editAccounts(stock.addTo) // likewise, one that they cannot read

	install := func(name, options string, operands int, work func(*accountFiles, invocation) error) {
		m.installTool(name, options, operands, func(c invocation) (string, error) {
			return "", m.editAccounts(func(a *accountFiles) error { return work(a, c) })
		})
	}
	const shared = "--uid= --non-unique --gid= --comment= --shell= "
	install("useradd", shared+"--home-dir= --create-home --no-create-home --system", 1, (*accountFiles).useradd)
	install("usermod", shared+"--home= --move-home --expiredate= --inactive= --lock --unlock", 1, (*accountFiles).usermod)
	install("userdel", "--force --remove", 1, (*accountFiles).userdel)
	install("chpasswd", "--encrypted", 0, (*accountFiles).chpasswd)
	install("groupadd", "--gid= --non-unique --system", 1, (*accountFiles).groupadd)
	install("groupmod", "--gid= --non-unique", 1, (*accountFiles).groupmod)
	install("groupdel", "", 1, (*accountFiles).groupdel)
	install("gpasswd", "--add= --delete= --members=", 1, (*accountFiles).gpasswd)
	m.installTool("getent", "", 2, m.getent)
}

// These are the places of the fields in a line. The first three are the same in passwd and group.
const (
	nameField, hashField, idField                 = 0, 1, 2
	gidField, commentField, homeField, shellField = 3, 4, 5, 6
	membersField                                  = 3
	inactiveField, expiresField                   = 6, 7
)

// accountTable holds the fields of each line of passwd, group or shadow.
type accountTable [][]string

// find returns the first line with this value in a field, or nil. A change to it changes the table.
func (t accountTable) find(field int, value string) []string {
	if i := slices.IndexFunc(t, func(line []string) bool { return line[field] == value }); i >= 0 {
		return t[i]
	}
	return nil
}

func (t accountTable) findNameOrID(key string) []string {
	if isDigits(key) {
		return t.find(idField, key)
	}
	return t.find(nameField, key)
}

func (t *accountTable) remove(name string) {
	*t = slices.DeleteFunc(*t, func(line []string) bool { return line[nameField] == name })
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func (m *Machine) readAccountTable(path string, fields int) (table accountTable, err error) {
	data, err := m.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		table = append(table, strings.Split(strings.TrimSuffix(line, "\n"), ":"))
		if len(table[len(table)-1]) != fields {
			return nil, notModelled("line " + strconv.Itoa(len(table)) + " of " + path)
		}
	}
	return table, err
}

// accountFiles is what one of the tools has read, and may change.
type accountFiles struct {
	m                      *Machine
	users, groups, shadows accountTable
	// settings are those of login.defs and of /etc/default/useradd.
	settings map[string]string
	// homeWork, if set, is done once the files are written. As with the real tools, its failure does not undo that.
	homeWork func() error
}

// editAccounts writes the files back if work succeeds.
func (m *Machine) editAccounts(work func(*accountFiles) error) (err error) {
	a := &accountFiles{m: m, settings: map[string]string{"HOME": "/home", "GROUP": "100", "SKEL": "/etc/skel"}}
	files := []struct {
		path   string
		fields int
		table  *accountTable
	}{{"/etc/passwd", 7, &a.users}, {"/etc/group", 4, &a.groups}, {"/etc/shadow", 9, &a.shadows}}
	for _, f := range files {
		if *f.table, err = m.readAccountTable(f.path, f.fields); err != nil {
			return err
		}
	}
	for line := range strings.Lines(m.fileText("/etc/login.defs") + "\n" + strings.ReplaceAll(m.fileText("/etc/default/useradd"), "=", " ")) {
		if words := strings.Fields(line); len(words) == 2 {
			a.settings[words[0]] = words[1]
		}
	}
	if err := work(a); err != nil {
		return err
	}
	for _, f := range files {
		var text strings.Builder
		for _, line := range *f.table {
			text.WriteString(strings.Join(line, ":") + "\n")
		}
		err = errors.Join(err, m.rewrite(f.path, text.String()))
	}
	if err != nil || a.homeWork == nil {
		return err
	}
	return a.homeWork()
}

// stockAccounts are those of a family's fixed accounts that recipes often name, as lines of passwd and group.
type stockAccounts struct{ users, groups []string }

var (
	debianAccounts = stockAccounts{
		[]string{"daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin", "bin:x:2:2:bin:/bin:/usr/sbin/nologin", "sys:x:3:3:sys:/dev:/usr/sbin/nologin",
			"www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin", "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin"},
		[]string{"daemon:x:1:", "bin:x:2:", "sys:x:3:", "adm:x:4:", "sudo:x:27:", "www-data:x:33:", "users:x:100:", "nogroup:x:65534:"},
	}
	redHatAccounts = stockAccounts{
		[]string{"bin:x:1:1:bin:/bin:/sbin/nologin", "daemon:x:2:2:daemon:/sbin:/sbin/nologin", "nobody:x:65534:65534:Kernel Overflow User:/:/sbin/nologin"},
		[]string{"bin:x:1:", "daemon:x:2:", "sys:x:3:", "adm:x:4:", "wheel:x:10:", "users:x:100:", "nobody:x:65534:"},
	}
)

// addTo adds the accounts that are missing, root among them, and a shadow line for each user.
func (s stockAccounts) addTo(a *accountFiles) error {
	add := func(table *accountTable, lines ...string) {
		for _, line := range lines {
			if fields := strings.Split(line, ":"); table.find(nameField, fields[nameField]) == nil {
				*table = append(*table, fields)
			}
		}
	}
	add(&a.users, rootUser)
	add(&a.groups, rootGroup)
	add(&a.users, s.users...)
	add(&a.groups, s.groups...)
	for _, user := range a.users {
		add(&a.shadows, user[nameField]+":*:::::::")
	}
	return nil
}

func (a *accountFiles) numberSetting(name string, fallback int) int {
	if number, err := strconv.ParseInt(a.settings[name], 0, 0); err == nil {
		return int(number)
	}
	return fallback
}

// freeID chooses a number as the shadow suite does. kind is "UID" or "GID". It takes preferred if that
// is free and in range. Otherwise it goes on from the last number in use, upwards for a person and
// downwards for a system account, and looks for a gap only once the end of the range is taken.
func (a *accountFiles) freeID(table accountTable, kind string, isSystem bool, preferred int) (string, error) {
	low, high := a.numberSetting(kind+"_MIN", 1000), a.numberSetting(kind+"_MAX", 60000)
	first, last, step, lowestPreferred := low, high, 1, low
	if isSystem {
		low, high = a.numberSetting("SYS_"+kind+"_MIN", 101), a.numberSetting("SYS_"+kind+"_MAX", low-1)
		first, last, step, lowestPreferred = high, low, -1, 1
	}
	isFree := func(id int) bool { return table.find(idField, strconv.Itoa(id)) == nil }
	if lowestPreferred <= preferred && preferred <= high && isFree(preferred) {
		return strconv.Itoa(preferred), nil
	}
	next := first
	for _, line := range table {
		if id, _ := strconv.Atoi(line[idField]); low <= id && id <= high && (id-next)*step >= 0 && isFree(last) {
			next = id + step
		}
	}
	for ; low <= next && next <= high; next += step {
		if isFree(next) {
			return strconv.Itoa(next), nil
		}
	}
	return "", exitWith(4, "can't get a unique %s", kind)
}

// setID gives line the number that the option names, if it is given.
func (t accountTable) setID(line []string, c invocation, option string) error {
	id, given := c.options[option]
	switch {
	case !given || id == line[idField]:
		return nil
	case !isDigits(id):
		return exitWith(3, "invalid ID '%s'", id)
	case t.find(idField, id) != nil && !c.has("--non-unique"):
		return exitWith(4, "%s '%s' already exists", strings.ToUpper(option[2:]), id)
	}
	line[idField] = id
	return nil
}

// getent knows only the local files, since the pretend host has no directory service.
func (m *Machine) getent(c invocation) (string, error) {
	fields, known := map[string]int{"passwd": 7, "group": 4}[c.operands[0]]
	if !known {
		return "", notModelled("the database " + c.operands[0])
	}
	table, err := m.readAccountTable("/etc/"+c.operands[0], fields)
	if err != nil {
		return "", err
	} else if line := table.findNameOrID(c.operands[1]); line != nil {
		return strings.Join(line, ":") + "\n", nil
	}
	return "", exitWith(2, "no such entry")
}
