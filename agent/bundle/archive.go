// Package bundle packs a repo into an archive, and releases archives under signed serial numbers.
// The store is never trusted: a node checks the signature of the release, and then the digest of the
// archive that it names. docs/maintainers/fleet.md has the formats.
package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	largestArchive = 64 << 20
	largestContent = 256 << 20
	mostFiles      = 100_000
	longestName    = 1024
)

var errTooLarge = errors.New("a bundle may hold 100,000 files and 256 MiB, and 64 MiB when compressed; fetch large files with remote_file")

// Bundle identifies an archive.
type Bundle struct {
	// Digest is the archive's SHA-256, in hex.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// String is the short name.
func (b Bundle) String() string { return fmt.Sprintf("%.12s", b.Digest) }

func isDigest(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// Read returns the archive that r holds, if it is this bundle's.
func (b Bundle) Read(r io.Reader) (Archive, error) {
	data, err := io.ReadAll(io.LimitReader(r, b.Size+1))
	if err == nil && Archive(data).Bundle() != b {
		err = errors.New("its size or digest is not what the release names")
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// Archive is a gzipped tar of regular files.
type Archive []byte

// ReadArchive reads a file that Build made.
func ReadArchive(name string) (Archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestArchive+1))
	switch {
	case err != nil:
		return nil, err
	case !isArchive(data):
		return nil, fmt.Errorf("%s is not a bundle; make one with `agent bundle build`", name)
	case len(data) > largestArchive:
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return data, nil
}

// Bundle returns the archive's identity.
func (a Archive) Bundle() Bundle {
	return Bundle{Digest: fmt.Sprintf("%x", sha256.Sum256(a)), Size: int64(len(a))}
}

// modeOf keeps all that a bundle knows of a mode: whether the owner may execute the file.
func modeOf(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

func isValidName(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "." && len(name) <= longestName &&
		!slices.Contains(strings.Split(name, "/"), ".git")
}

// each visits the files, and stops at the first entry that a bundle may not have.
func (a Archive) each(visit func(name string, mode fs.FileMode, content io.Reader) error) error {
	plain, err := gzip.NewReader(bytes.NewReader(a))
	if err != nil {
		return err
	}
	// The second term bounds headers, which no entry's size counts.
	entries := tar.NewReader(io.LimitReader(plain, largestContent+mostFiles*4096))
	for count, room := 0, int64(largestContent); ; count++ {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag != tar.TypeReg || !isValidName(header.Name):
			return fmt.Errorf("its entry %.200q is not a regular file inside the repo", header.Name)
		case count == mostFiles || header.Size > room:
			return errTooLarge
		}
		room -= header.Size
		if err := visit(header.Name, modeOf(header.FileInfo().Mode()), entries); err != nil {
			return err
		}
	}
}

// Unpack makes folder, which must not exist, and writes the files to it.
func (a Archive) Unpack(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return a.each(func(name string, mode fs.FileMode, content io.Reader) error {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	})
}

// IsIn reports whether folder holds the archive's files, and nothing else.
func (a Archive) IsIn(folder string) bool {
	unmatched := map[string]fs.FileInfo{}
	err := filepath.Walk(folder, func(name string, info fs.FileInfo, err error) error {
		unmatched[name] = info
		return err
	})
	if err != nil {
		return false
	}
	err = a.each(func(name string, mode fs.FileMode, content io.Reader) error {
		name = filepath.Join(folder, name)
		info := unmatched[name]
		want, err := io.ReadAll(content)
		if err != nil || info == nil || info.Mode() != mode || info.Size() != int64(len(want)) {
			return fs.ErrInvalid
		}
		if have, err := os.ReadFile(name); err != nil || !bytes.Equal(have, want) {
			return fs.ErrInvalid
		}
		for ; unmatched[name] != nil; name = filepath.Dir(name) {
			delete(unmatched, name)
		}
		return nil
	})
	return err == nil && len(unmatched) == 0
}
