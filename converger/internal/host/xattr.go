package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

const (
	aclAttribute        = "system.posix_acl_access"
	capabilityAttribute = "security.capability"
	labelAttribute      = "security.selinux"
)

// attributes are a file's extended attributes, its ACL among them.
type attributes map[string][]byte

// readAttributes needs a buffer of 64 KiB, the most that the kernel returns.
func readAttributes(file system.File, buffer []byte) (attributes, error) {
	names, err := file.ListAttributes(buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing its extended attributes: %w", err)
	}
	found := attributes{}
	for _, name := range names {
		// The kernel's integrity records vouch for the old content.
		if name == "security.ima" || name == "security.evm" {
			continue
		}
		data, err := file.ReadAttribute(name, buffer)
		if err != nil {
			return nil, fmt.Errorf("reading its extended attribute %s: %w", name, err)
		}
		found[name] = slices.Clone(data)
	}
	return found, nil
}

// copyTo gives a private file these attributes and keeps it private.
func (a attributes) copyTo(file system.File) error {
	if a[aclAttribute] == nil {
		// One may have come from the folder's default ACL.
		err := file.RemoveAttribute(aclAttribute)
		if err != nil && !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.ENOTSUP) {
			return fmt.Errorf("removing an inherited ACL: %w", err)
		}
	}
	for name, data := range a {
		if name == aclAttribute {
			data = privateACL(data)
		}
		if err := setAttribute(file, name, data); err != nil {
			return err
		}
	}
	return nil
}

func setAttribute(file system.File, name string, data []byte) error {
	// ENOTSUP is the answer where the mount fixes the value, as context= does an SELinux label.
	if err := file.SetAttribute(name, data); err != nil && !errors.Is(err, unix.ENOTSUP) {
		return fmt.Errorf("keeping its extended attribute %s: %w", name, err)
	}
	return nil
}

// inheritLabel gives something new the SELinux label of the file or link that it replaces. It is
// for when either is a link, whose attributes cannot be listed.
func (h *Host) inheritLabel(file system.File, old Entry) error {
	if old.Kind != File && old.Kind != Symlink {
		return nil
	}
	var label []byte
	replaced, err := h.System.OpenDirect(old.Path, unix.O_PATH)
	if err == nil {
		defer replaced.Close()
		label, err = replaced.ReadAttribute(labelAttribute, make([]byte, unix.PathMax))
	}
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading its extended attribute %s: %w", labelAttribute, err)
	}
	// A policy may forbid setting a label, even the one that is there already.
	if own, err := file.ReadAttribute(labelAttribute, make([]byte, unix.PathMax)); err == nil && slices.Equal(own, label) {
		return nil
	}
	return setAttribute(file, labelAttribute, label)
}

// privateACL makes the entries that mirror the mode say 0600. Setting an ACL sets the mode too,
// and the old mode may be looser than the new content's. The final chmod fills them in again.
func privateACL(acl []byte) []byte {
	const header, entrySize, ownerTag, maskTag, otherTag = 4, 8, 0x01, 0x10, 0x20
	acl = slices.Clone(acl)
	for at := header; at+entrySize <= len(acl); at += entrySize {
		switch binary.LittleEndian.Uint16(acl[at:]) {
		case ownerTag:
			binary.LittleEndian.PutUint16(acl[at+2:], 6)
		case maskTag, otherTag:
			binary.LittleEndian.PutUint16(acl[at+2:], 0)
		}
	}
	return acl
}
