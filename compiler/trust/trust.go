// Package trust keeps root from obeying files that another user could have written.
package trust

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const mostLinks = 40

// Checker looks at each folder once, so make one for each run. A nil Checker accepts everything.
type Checker struct {
	named []string
	// caller is the user who ran sudo, or root.
	caller uint32
	// folders holds those that have passed.
	folders sync.Map
	// root is set for a Checker that Confined made.
	root string
}

// New returns nil unless this process is root's. The named paths, spelled just so, are exempt.
func New(named ...string) *Checker {
	if os.Geteuid() != 0 {
		return nil
	}
	caller, err := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	if err != nil {
		caller = 0
	}
	return &Checker{named: named, caller: uint32(caller)}
}

// Error is a path that another user can change.
type Error struct{ Path, Fault, Remedy string }

func (e *Error) Error() string {
	return fmt.Sprintf("%s %s, so root will not take a repo or settings from it; move them, or run: %s '%s'",
		e.Path, e.Fault, e.Remedy, strings.ReplaceAll(e.Path, "'", `'\''`))
}

// Check follows path as the kernel would, and returns an *Error for the first step that another
// user can change. For a path that is missing it returns that error: the caller must not go on to
// open it, as anyone may make it meanwhile in a folder such as /tmp.
func (c *Checker) Check(path string) error {
	if c == nil || slices.Contains(c.named, path) {
		return nil
	}
	if !filepath.IsAbs(path) {
		here, err := syscall.Getwd()
		if err != nil {
			return err
		}
		path = here + "/" + path
	}
	at, left, links := "/", append([]string{"."}, strings.Split(path, "/")...), 0
	for len(left) > 0 {
		next := filepath.Join(at, left[0])
		left = left[1:]
		target, err := c.step(next)
		switch {
		case err != nil:
			return err
		case target == "":
			at = next
			continue
		case filepath.IsAbs(target):
			at = "/"
		}
		if links++; links > mostLinks {
			return &fs.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
		}
		left = append(strings.Split(target, "/"), left...)
	}
	if c.root != "" && !holds(c.root, at) {
		return outside(path)
	}
	return nil
}

// step checks one entry of a folder that has passed, and returns its target if it is a link.
func (c *Checker) step(path string) (target string, err error) {
	if _, passed := c.folders.Load(path); passed {
		return "", nil
	}
	if c.root != "" && !holds(c.root, path) && !holds(path, c.root) {
		return "", outside(path)
	}
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	kind := stat.Mode & unix.S_IFMT
	switch {
	case c.root != "" && kind != unix.S_IFLNK:
		// Nothing that a confined run reads is obeyed, so it does not matter who can write to it.
	case c.root == "" && stat.Uid != 0 && stat.Uid != c.caller:
		return "", &Error{path, fmt.Sprintf("belongs to user %d", stat.Uid), "chown -h root"}
	case kind == unix.S_IFLNK:
		return os.Readlink(path)
	case kind == unix.S_IFCHR:
		// A link to /dev/null stands for an empty file.
	case kind == unix.S_IFDIR && stat.Mode&unix.S_ISVTX != 0:
		// Others can only add entries of their own, which the next step refuses.
	case stat.Mode&unix.S_IWOTH != 0:
		return "", &Error{path, "can be written by every user", "chmod go-w"}
	case stat.Mode&unix.S_IWGRP != 0 && stat.Gid != 0:
		return "", &Error{path, fmt.Sprintf("can be written by group %d", stat.Gid), "chmod g-w"}
	case stat.Mode&unix.S_IWGRP != 0 && hasACL(path):
		// With an ACL, the group's bits are the most that it grants anyone.
		return "", &Error{path, "has an ACL that may let others write", "chmod g-w"}
	}
	if kind == unix.S_IFDIR {
		c.folders.Store(path, true)
	}
	return "", nil
}

func hasACL(path string) bool {
	size, err := unix.Lgetxattr(path, "system.posix_acl_access", nil)
	return err == nil && size > 0
}
