package archive

import (
	"archive/zip"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/charmap"

	"agentd/converger/internal/host"
)

// These numbers are from PKWARE's specification of the format, APPNOTE.TXT.
const (
	zipEncrypted   = 1
	zipMethodBzip2 = 12
	zipUnicodePath = 0x7075
)

func walkZip(source host.Content, file io.Reader, visit Visitor) error {
	seekable, ok := file.(io.ReaderAt)
	if !ok {
		// Only content that is in memory already comes without ReadAt.
		text, _, err := source.Load(source.Size)
		if err != nil {
			return err
		}
		seekable = strings.NewReader(text)
	}
	members, err := zip.NewReader(seekable, source.Size)
	if err != nil {
		return err
	}
	members.RegisterDecompressor(zipMethodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	members.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	for i := 0; err == nil && i < len(members.File); i++ {
		err = visitZipped(i, members.File[i], visit)
	}
	return err
}

func visitZipped(index int, file *zip.File, visit Visitor) error {
	m := Member{Index: index, Path: zipName(file), Kind: host.Device, Mode: uint32(file.Mode().Perm()), Modified: zipTime(file)}
	content, err := file.Open()
	switch {
	case file.Flags&zipEncrypted != 0:
		return fmt.Errorf("its member %q is encrypted; pack it again without a password", m.Path)
	case errors.Is(err, zip.ErrAlgorithm):
		return fmt.Errorf("its member %q is compressed by method %d, which cannot be read; pack it again with Deflate", m.Path, file.Method)
	case err != nil:
		return err
	}
	defer content.Close()
	if isFromWindows(file) {
		// Such an entry has no mode, and is reported as writable by all.
		m.Mode &= 0o755
	}
	switch kind := file.Mode().Type(); {
	case kind == fs.ModeDir || strings.HasSuffix(m.Path, "/"):
		// Some writers record no mode, or give folders no search bits.
		m.Kind, m.Mode = host.Directory, cmp.Or(m.Mode|m.Mode&0o444>>2, 0o755)
	case kind == 0:
		m.Kind, m.Mode = host.File, cmp.Or(m.Mode, 0o644)
	case kind == fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
		if err != nil {
			return err
		}
		m.Kind, m.Target = host.Symlink, string(target)
	}
	return visit(m, content)
}

// isFromWindows knows the creators FAT, NTFS (by PKWARE's number and by Info-ZIP's) and VFAT.
func isFromWindows(file *zip.File) bool {
	creator := file.CreatorVersion >> 8
	return creator == 0 || creator == 10 || creator == 11 || creator == 14
}

// zipName gives a name from Windows in UTF-8 and with slashes. On Unix a backslash is an ordinary
// character, and a name is any bytes.
func zipName(file *zip.File) string {
	name := cmp.Or(unicodePath(file), file.Name)
	if !isFromWindows(file) {
		return name
	}
	if !utf8.ValidString(name) {
		// An archive does not name its code page, and this one is the format's default.
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if strings.Index(name, ":/") == 1 {
		// A drive letter makes a name absolute, and it is refused as such.
		return "/" + name
	}
	return name
}

// unicodePath returns the UTF-8 name that 7-Zip, WinZip and Info-ZIP store beside one in a code
// page, or "". Its checksum shows whether the member has been renamed since.
func unicodePath(file *zip.File) string {
	for extra := file.Extra; len(extra) >= 4; {
		id, end := binary.LittleEndian.Uint16(extra), min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		field := extra[4:end]
		if id == zipUnicodePath && len(field) > 5 && field[0] == 1 && binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(file.Name)) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	return ""
}

// zipTime takes a time without a zone, which Go reports in UTC, as local time, as unzip does.
func zipTime(file *zip.File) time.Time {
	t := file.Modified
	if t.Location() != time.UTC {
		return t
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.Local)
}
