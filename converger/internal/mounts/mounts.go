// Package mounts reads the kernel's table of mounts, and knows how fstab(5) spells a field.
package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/host"
)

// Mount is a mounted filesystem.
type Mount struct {
	Source string
	// Options are those of the mount and of its filesystem, as the kernel spells them.
	Options []string

	point, fstype, number string
}

// At returns the uppermost mount at a path, or nil.
func At(point string) (*Mount, error) {
	point, err := filepath.EvalSymlinks(point)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	table, err := os.ReadFile("/proc/self/mountinfo")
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
func (m *Mount) IsOf(source string, bind bool) bool {
	if bind {
		from, err1 := os.Stat(source)
		at, err2 := os.Stat(m.point)
		return err1 == nil && err2 == nil && os.SameFile(from, at)
	}
	var device unix.Stat_t
	if unix.Stat(resolve(source), &device) == nil && device.Mode&unix.S_IFMT == unix.S_IFBLK &&
		m.number == fmt.Sprintf("%d:%d", unix.Major(device.Rdev), unix.Minor(device.Rdev)) {
		return true
	}
	if image, err := os.ReadFile("/sys/dev/block/" + m.number + "/loop/backing_file"); err == nil && SameSource(strings.TrimSpace(string(image)), source) {
		return true
	}
	// For these the source is a free label, or is respelled by a mount helper.
	return SameSource(m.Source, source) || !strings.Contains(m.Source+source, "/") && !strings.Contains(source, "=") || strings.HasPrefix(m.fstype, "fuse.")
}

// SameSource allows for tags such as UUID=, links and a final slash.
func SameSource(a, b string) bool { return resolve(a) == resolve(b) }

func resolve(source string) string {
	if tag, name, _ := strings.Cut(source, "="); slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag) {
		source = "/dev/disk/by-" + strings.ToLower(tag) + "/" + strings.NewReplacer(" ", `\x20`, "/", `\x2f`).Replace(strings.Trim(name, `"`))
	}
	if filepath.IsAbs(source) {
		if target, err := filepath.EvalSymlinks(source); err == nil {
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
func CleanLine(line string) string {
	fields := strings.Fields(line)
	if len(fields) > 1 {
		fields[0], fields[1] = CleanSource(fields[0]), host.CleanPath(fields[1])
		// A device or an image file cannot be opened with a final slash, so that line must be mended.
		if _, err := os.Stat(Unescape(strings.Fields(line)[0])); errors.Is(err, unix.ENOTDIR) {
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
