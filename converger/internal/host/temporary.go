package host

import (
	"crypto/rand"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

const temporarySuffix = ".agentd~"

// temporaryName is the same in every run, so that the next write clears what a killed one left.
// Globs skip the leading dot; run-parts, sudo, apt and logrotate skip the tilde.
func temporaryName(name string) string {
	if len(name)+len(temporarySuffix) >= unix.NAME_MAX {
		name = Text(name).Digest[len("sha256:"):]
	}
	return "." + name + temporarySuffix
}

// keptName is a new name for an old file that a transaction sets aside.
func keptName() string { return temporaryName("old-" + rand.Text()) }

// IsSetAside reports whether name is that of an old file which a transaction or a Keeper keeps. Listings leave
// such names out, so that a recipe finds the same in a transaction as outside one.
func IsSetAside(name string) bool {
	return strings.HasPrefix(name, ".old-") && strings.HasSuffix(strings.TrimSuffix(name, copySuffix), temporarySuffix)
}

// temporary calls create, which must fail on a name that is taken, for a place beside p.
func (p place) temporary(create func(place) error) (place, error) {
	beside := p.sibling(temporaryName(p.name))
	err := create(beside)
	if errors.Is(err, unix.EEXIST) {
		beside.discard()
		err = create(beside)
	}
	if errors.Is(err, unix.EEXIST) {
		// Another user who squats on the name must not block the run.
		beside = p.sibling(temporaryName(rand.Text()))
		err = create(beside)
	}
	return beside, err
}

// discard is for cleaning up, where some other failure is the one to report.
func (p place) discard() { _ = p.folder.UnlinkAt(p.name) }

func (p place) renameTo(target place) error {
	return p.folder.RenameAt(p.name, target.folder, target.name)
}
