package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"agentd/converger/internal/host"
)

// Implied is the Index of a folder that has no member of its own.
const Implied = -1

// Scan reads a whole archive, and lists what unpacking it would leave, each folder before what it
// holds. Paths are clean, and lack their first strip components. A hard link has the Index of its file.
func Scan(ctx context.Context, source host.Content, strip int) ([]Member, error) {
	members, err := scan(ctx, source, strip, "")
	if strip > 0 && errors.Is(err, errTwoKinds) {
		// Once stripped, the folder __MACOSX/tool/ has the same name as the file tool/tool.
		return scan(ctx, source, strip, macFolder)
	}
	return members, err
}

// macFolder is where a zip file from macOS keeps the attributes of its files.
const macFolder = "__MACOSX/"

// scan leaves out the members below the folder without, if that is not "".
func scan(ctx context.Context, source host.Content, strip int, without string) ([]Member, error) {
	s := &scanner{strip: strip, places: map[string]int{}, buffer: make([]byte, 64<<10)}
	err := Walk(source, func(m Member, content io.Reader) error {
		if without != "" && strings.HasPrefix(m.Path, without) {
			return nil
		}
		if err := s.add(m, content); err != nil {
			return fmt.Errorf("its member %q: %w", m.Path, err)
		}
		return context.Cause(ctx)
	})
	return s.withHardLinks(), err
}

// withHardLinks makes each further name of one content a hard link to the first. That is known
// only at the end, because a later member may replace any of the names.
func (s *scanner) withHardLinks() []Member {
	firstNames := map[int]string{}
	for i, m := range s.members {
		if first, isLink := firstNames[m.Index]; m.Kind == host.File && isLink {
			s.members[i].Target = first
		} else if m.Kind == host.File {
			firstNames[m.Index] = m.Path
		}
	}
	return s.members
}

type scanner struct {
	strip   int
	members []Member
	places  map[string]int
	buffer  []byte
}

var (
	errEscapes  = errors.New("it leads outside the destination")
	errTwoKinds = errors.New("would be both")
)

// inside gives "" for a name of which nothing is left. As for tar, a leading "." is a component.
func (s *scanner) inside(name string) (string, error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if path.IsAbs(name) || slices.Contains(parts, "..") {
		return "", errEscapes
	}
	if name = path.Join(parts[min(s.strip, len(parts)):]...); name == "." {
		return "", nil
	}
	return name, nil
}

func (s *scanner) add(m Member, content io.Reader) (err error) {
	if m.Path, err = s.inside(m.Path); err != nil || m.Path == "" {
		return err
	}
	switch {
	case m.Kind == host.Device:
		return errors.New("only files, folders and links can be unpacked")
	case m.Kind == host.File && m.Target != "":
		target, err := s.inside(m.Target)
		if err != nil || target == m.Path {
			return err
		}
		place, known := s.places[target]
		if !known || s.members[place].Kind == host.Directory {
			return fmt.Errorf("it is a hard link to %q, which is not a file that is unpacked before it", m.Target)
		}
		name := m.Path
		m = s.members[place]
		m.Path = name
	case m.Kind == host.File:
		if m.Digest, m.Size, err = host.Hash(content, s.buffer); err != nil {
			return err
		}
	}
	// This comes last, since a second name of a symbolic link may lead elsewhere than the first.
	if m.Kind == host.Symlink && !staysInside(m) {
		return fmt.Errorf("it is a link to %q, which may be outside the destination", m.Target)
	}
	return s.put(m)
}

// staysInside allows ".." only at the start, where it climbs real folders. After a name it might
// climb out of wherever another link leads.
func staysInside(link Member) bool {
	depth, named := strings.Count(link.Path, "/"), false
	for part := range strings.SplitSeq(link.Target, "/") {
		if part == ".." {
			if depth--; depth < 0 || named {
				return false
			}
		} else if part != "." && part != "" {
			named = true
		}
	}
	return link.Target != "" && !path.IsAbs(link.Target)
}

// put lets a later member of the same name win, as tar does. But a folder neither replaces
// anything else nor is replaced, so nothing is ever put below a file or link.
func (s *scanner) put(m Member) error {
	if place, known := s.places[m.Path]; known {
		switch old := s.members[place]; {
		case old.Kind != m.Kind && (old.Kind == host.Directory || m.Kind == host.Directory):
			return fmt.Errorf("%s %w a %s and a %s", m.Path, errTwoKinds, old.Kind, m.Kind)
		case m.Index != Implied:
			s.members[place] = m
		}
		return nil
	}
	if parent := path.Dir(m.Path); parent != "." {
		if err := s.put(Member{Index: Implied, Path: parent, Kind: host.Directory, Mode: 0o755}); err != nil {
			return err
		}
	}
	s.places[m.Path] = len(s.members)
	s.members = append(s.members, m)
	return nil
}
