// Package mounts reads the kernel's table of mounts, and knows how fstab(5) spells a field.
//
// One filesystem has many names: a device, a link to it, a label, a UUID or an image file. The kernel
// may show another name than the recipe gave, so sources are compared by what they lead to.
package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

// Mount is a mounted filesystem.
type Mount struct {
	Source string
	// Options are those of the mount and of its filesystem, as the kernel spells them.
	Options []string

	point, fstype string
	// number is the device's, as MAJOR:MINOR.
	number string
}

// At returns the uppermost mount at a path, or nil.
func At(files system.Files, point string) (*Mount, error) {
	point, err := files.EvalSymlinks(point)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	table, err := files.ReadFile("/proc/self/mountinfo")
	var found *Mount
	for line := range strings.Lines(string(table)) {
		fields := strings.Split(line, " ")
		if dash := slices.Index(fields, "-"); dash > 4 && dash+3 < len(fields) && Unescape(fields[4]) == point {
			found = &Mount{Source: Unescape(fields[dash+2]), point: point, fstype: fields[dash+1], number: fields[2]}
			found.Options = strings.Split(fields[5]+","+strings.TrimSpace(fields[dash+3]), ",")
		}
	}
	return found, err
}

// IsOf reports whether source is what is mounted.
func (m *Mount) IsOf(files system.Files, source string, bind bool) bool {
	if bind {
		from, err1 := files.Stat(source)
		at, err2 := files.Stat(m.point)
		return err1 == nil && err2 == nil && system.InfoOf(from).Inode == system.InfoOf(at).Inode
	}
	if found, err := files.Stat(resolve(files, source)); err == nil {
		if info := system.InfoOf(found); info.Mode&unix.S_IFMT == unix.S_IFBLK && m.number == fmt.Sprintf("%d:%d", unix.Major(info.Device), unix.Minor(info.Device)) {
			return true
		}
	}
	if image, err := files.ReadFile("/sys/dev/block/" + m.number + "/loop/backing_file"); err == nil && SameSource(files, strings.TrimSpace(string(image)), source) {
		return true
	}
	// The source of a filesystem such as tmpfs is only a label, and FUSE helpers respell theirs, so any will do for those.
	return SameSource(files, m.Source, source) || !strings.Contains(m.Source+source, "/") && !strings.Contains(source, "=") || strings.HasPrefix(m.fstype, "fuse.")
}

// SameSource reports whether two sources name one thing. It allows for tags such as UUID=, links and a final slash.
func SameSource(files system.Files, a, b string) bool { return resolve(files, a) == resolve(files, b) }

func resolve(files system.Files, source string) string {
	if tag, name, _ := strings.Cut(source, "="); slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag) {
		source = "/dev/disk/by-" + strings.ToLower(tag) + "/" + strings.NewReplacer(" ", `\x20`, "/", `\x2f`).Replace(strings.Trim(name, `"`))
	}
	if filepath.IsAbs(source) {
		if target, err := files.EvalSymlinks(source); err == nil {
			source = target
		}
	}
	return strings.TrimSuffix(source, "/")
}

// CleanSource gives a local path one spelling. What begins with two slashes is an SMB share.
func CleanSource(source string) string {
	if !filepath.IsAbs(source) || strings.HasPrefix(source, "//") {
		return source
	}
	return host.CleanPath(source)
}

// CleanLine does the same for the source and the mount point in a line of fstab.
func CleanLine(files system.Files, line string) string {
	fields := strings.Fields(line)
	if len(fields) > 1 {
		fields[0], fields[1] = CleanSource(fields[0]), host.CleanPath(fields[1])
		// A device or an image file cannot be opened with a final slash, so that line must be mended.
		if _, err := files.Stat(Unescape(strings.Fields(line)[0])); errors.Is(err, unix.ENOTDIR) {
			return line
		}
	}
	return strings.Join(fields, " ")
}

// Escape makes text one field, which cannot begin a comment.
func Escape(text string) string {
	var out []byte
	for i, c := range []byte(text) {
		if c <= ' ' || c == '\\' || c == '#' && i == 0 {
			out = fmt.Appendf(out, `\%03o`, c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// Unescape undoes Escape.
func Unescape(field string) string {
	var out []byte
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+3 < len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				c, i = byte(code), i+3
			}
		}
		out = append(out, c)
	}
	return string(out)
}
