package packages

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// dnfPlan is what dnf said it would do.
type dnfPlan struct {
	rows []dnfRow
	// present has the packages of which it said that they are installed already.
	present []rpm
	// refusal is its reason, if it would fail.
	refusal string
}

// dnfRow is a package that dnf would install.
type dnfRow struct {
	rpm
	dependency bool
	// replaces names the installed packages that it takes the place of.
	replaces []string
}

var alreadyInstalled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^Package "?(\S+)-([^-\s]+-[^-\s]+)\.(\w+)"? is already installed`)
})

// parseDnfPlan reads the table that dnf 4 and dnf 5 print before they ask for confirmation. Neither has
// a form for programs that tells it in advance.
func parseDnfPlan(output string) (plan dnfPlan) {
	const columns = 5 // name, architecture, version, repository and size
	var heading string
	var cells []string
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || line[0] != ' ':
			heading, cells = strings.TrimSpace(line), nil
		case !slices.Contains([]string{"Installing:", "Upgrading:", "Downgrading:", "Installing dependencies:", "Installing weak dependencies:"}, heading):
		case len(fields) > 1 && fields[0] == "replacing" && plan.rows != nil:
			last := &plan.rows[len(plan.rows)-1]
			name, _ := splitArch(fields[1])
			last.replaces = append(last.replaces, name)
		default:
			// dnf 4 goes on in the next line after a cell that is too long.
			if cells = append(cells, fields...); len(cells) >= columns {
				found := rpm{cells[0], cells[1], strings.TrimPrefix(cells[2], "0:")}
				plan.rows, cells = append(plan.rows, dnfRow{rpm: found, dependency: strings.Contains(heading, "dependencies")}), nil
			}
		}
	}
	for _, match := range alreadyInstalled().FindAllStringSubmatch(output, -1) {
		plan.present = append(plan.present, rpm{match[1], match[3], strings.TrimPrefix(match[2], "0:")})
	}
	return plan
}

// find returns the package that has this name, or else the one that replaces it.
func (p dnfPlan) find(name string) (Package, bool) {
	bare, _ := splitArch(name)
	i := slices.IndexFunc(p.rows, func(r dnfRow) bool { return r.is(name) })
	if i < 0 {
		i = slices.IndexFunc(p.rows, func(r dnfRow) bool { return r.name != bare && slices.Contains(r.replaces, bare) })
	}
	if i < 0 {
		return Package{}, false
	}
	return p.name(p.rows[i].rpm, name), true
}

// answer returns the package that dnf takes a name for, when that name was all it was asked about.
func (p dnfPlan) answer(name string) (Package, bool) {
	if found, ok := p.find(name); ok {
		return found, true
	} else if p.present != nil {
		return p.name(p.present[0], name), true
	} else if i := slices.IndexFunc(p.rows, func(r dnfRow) bool { return !r.dependency }); i >= 0 {
		return p.name(p.rows[i].rpm, name), true
	}
	return Package{}, false
}

// name adds the architecture if it was asked for, or if the bare name might stand for the 64-bit package.
func (p dnfPlan) name(r rpm, asked string) Package {
	_, dotArch := splitArch(asked)
	hasTwin := slices.ContainsFunc(p.rows, func(other dnfRow) bool { return other.name == r.name && other.arch != r.arch })
	if dotArch != "" || (r.arch == "i686" || r.arch == "i386") && !hasTwin {
		return Package{r.name + "." + r.arch, r.version}
	}
	return Package{r.name, r.version}
}
