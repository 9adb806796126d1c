package host

import (
	"cmp"
	"path/filepath"
	"slices"
)

// The overlay holds what a dry run knows of the changes that it leaves out. This file holds what it does not
// know: how far each of those changes may reach. A look into such a place raises a doubt, which names the change,
// and the engine then calls the resource that looked unknown. In a real run all of this stays empty.

// Extent says what a change may do to the paths in its Reach. Each includes those before it.
type Extent int

// The extents.
const (
	// Adds may create what is absent.
	Adds Extent = iota
	// Rewrites may also change the content of files.
	Rewrites
	// Replaces may also remove anything, or change its kind, owner or mode.
	Replaces
	extents
)

// Reach is a part of the file system in which a dry run cannot tell what a change would do.
type Reach struct {
	// Path is a file, or a folder with all that is below it.
	Path   string
	Extent Extent
	// Shallow leaves out what is below Path.
	Shallow bool
	// RecipesOnly spares the resource types. It is for files whose meaning they get in another way, as with
	// the links that enable a unit.
	RecipesOnly bool
}

// looker is who is reading the host.
type looker int

const (
	byPlanner looker = iota
	// byRecipe is a function such as read_file, which sees the overlay.
	byRecipe
	// byCommand is a program, which sees only the real machine.
	byCommand
)

// causes holds the latest change that has reached a path, for each extent. Of several packages, that is most often
// the one whose files a resource is about.
type causes [extents]string

type reachNode struct {
	here, below causes
	// inside is the first change whose reach is further down.
	inside   string
	children map[string]*reachNode
}

// Subject is something other than a path, by the name of the resource type that manages it.
type Subject struct{ Type, Name string }

// AnyName stands for all subjects of a type.
const AnyName = "*"

type doubts struct {
	// forRecipes has all that forPlanners has.
	forPlanners, forRecipes reachNode
	subjects                map[Subject]string
	// change is the one that is being pretended, and isUnsure says that a real run may not make it.
	change   string
	isUnsure bool
	looker   looker
	raised   string
}

// Pretending names the change to which the calls of Pretend methods belong from now on. If it is unsure, so is
// all that they pretend.
func (h *Host) Pretending(change string, isUnsure bool) {
	h.doubts.change, h.doubts.isUnsure = change, isUnsure
}

// PretendReach notes where the change may have effects that the overlay does not show.
func (h *Host) PretendReach(reaches ...Reach) {
	defer h.IgnoreDoubts()()
	for _, r := range reaches {
		// A change to a link's path may be made to the link, or through it.
		for _, rule := range []linkRule{keepLast, followAnyones} {
			path := h.key(r.Path)
			if entry, err := h.walk(r.Path, rule); err == nil {
				path = entry.Path
			}
			h.doubts.add(path, r)
		}
	}
}

// systemFolders are where packages and installers put files.
var systemFolders = []string{"/bin", "/boot", "/etc", "/lib", "/lib64", "/opt", "/run", "/sbin", "/srv", "/usr", "/var"}

// PretendInstallation notes that the change may add accounts, and reach into all of the system's folders.
func (h *Host) PretendInstallation(extent Extent) {
	for _, folder := range systemFolders {
		h.PretendReach(Reach{Path: folder, Extent: extent}, Reach{Path: folder, Extent: Rewrites, RecipesOnly: true})
	}
	h.Users.PretendMayAdd()
	h.Groups.PretendMayAdd()
}

// PretendToolFiles notes the files in which a tool would keep a change that its resource type remembers itself.
func (h *Host) PretendToolFiles(paths ...string) {
	for _, path := range paths {
		h.PretendReach(Reach{Path: path, Extent: Replaces, RecipesOnly: true})
	}
}

// PretendAnyChange notes that a real run may leave anything at path, and may make the folders that lead to it.
// If keepsFolder is set, a folder that is there stays, with all that it holds.
func (h *Host) PretendAnyChange(path string, keepsFolder bool) {
	defer h.IgnoreDoubts()()
	entry, _ := h.walk(path, followAnyones) // without an answer, the reach is the wider one
	h.PretendReach(Reach{Path: path, Extent: Replaces, Shallow: keepsFolder && entry.Kind == Directory})
}

// PretendUnsure notes that a real run may leave a subject in any state.
func (h *Host) PretendUnsure(s Subject) {
	d := &h.doubts
	if d.subjects == nil {
		d.subjects = map[Subject]string{}
	}
	d.subjects[s] = cmp.Or(d.subjects[s], d.change)
}

// NoteSubject raises a doubt if a real run may find a subject in another state.
func (h *Host) NoteSubject(s Subject) { h.Doubt(h.doubts.subjects[s]) }

// Doubt says that the answer of the present look hangs on a change. "" is no change.
func (h *Host) Doubt(change string) {
	if change != "" && h.doubts.raised == "" {
		h.doubts.raised = change
	}
}

// TakeDoubt returns the first change that a look has hung on since the last call, or "".
func (h *Host) TakeDoubt() (change string) {
	change, h.doubts.raised = h.doubts.raised, ""
	return change
}

// IgnoreDoubts drops those that are raised until the result is called. It is for looks that decide nothing, such
// as those behind a warning.
func (h *Host) IgnoreDoubts() (resume func()) {
	before := h.doubts.raised
	return func() { h.doubts.raised = before }
}

// NoteCommandReads raises a doubt if a program would find anything else at or below path in a real run.
func (h *Host) NoteCommandReads(path string) {
	defer h.lookAs(byCommand)()
	entry, err := h.resolve(path, followAnyones)
	if err != nil {
		entry.Path = h.key(path)
	}
	found, node := h.doubts.find(entry.Path)
	h.Doubt(found[Rewrites])
	if entry.Kind == Directory {
		h.Doubt(cmp.Or(found[Adds], node.inside, h.overlay.changeBelow(entry.Path)))
	}
}

// NoteRealLinks raises a doubt if path would lead elsewhere in a real run than it does on the real machine.
func (h *Host) NoteRealLinks(path string) {
	if h.overlay.isEmpty() && h.doubts.isEmpty() {
		return
	}
	entry, err := h.resolve(path, followAnyones)
	now, nowErr := New(h.System).walk(path, followAnyones)
	if (err == nil) != (nowErr == nil) || now.Path != entry.Path {
		h.NoteCommandReads(path)
	}
}

func (h *Host) lookAs(who looker) (resume func()) {
	before := h.doubts.looker
	h.doubts.looker = who
	return func() { h.doubts.looker = before }
}

func (d *doubts) isEmpty() bool { return d.forRecipes.inside == "" && d.forRecipes.here == causes{} }

func (d *doubts) add(path string, r Reach) {
	trees := []*reachNode{&d.forRecipes, &d.forPlanners}
	if r.RecipesOnly {
		trees = trees[:1]
	}
	for _, at := range trees {
		for _, name := range components(path) {
			if at.children == nil {
				at.children = map[string]*reachNode{}
			}
			if at.children[name] == nil {
				at.children[name] = &reachNode{}
			}
			at.inside, at = cmp.Or(at.inside, d.change), at.children[name]
		}
		for extent := Adds; extent <= r.Extent; extent++ {
			at.here[extent] = d.change
			if !r.Shallow {
				at.below[extent] = d.change
			}
		}
	}
}

// find returns the changes that reach a link-free path, and its node, which may be an empty one.
func (d *doubts) find(path string) (found causes, node reachNode) {
	at := &d.forRecipes
	if d.looker == byPlanner {
		at = &d.forPlanners
	}
	for _, name := range components(path) {
		found = found.or(at.below)
		if at = at.children[name]; at == nil {
			return found, reachNode{}
		}
	}
	return found.or(at.here), *at
}

func (c causes) or(other causes) causes {
	for extent := range c {
		c[extent] = cmp.Or(c[extent], other[extent])
	}
	return c
}

// noteEntry raises a doubt if a real run may find another entry.
func (h *Host) noteEntry(entry Entry) {
	if h.doubts.isEmpty() {
		return
	}
	found, node := h.doubts.find(entry.Path)
	h.Doubt(found[Replaces])
	if entry.Kind == Absent {
		// Whatever makes a path may make the folders that lead to it.
		h.Doubt(cmp.Or(found[Adds], node.inside))
	}
}

// noteContent raises a doubt if a real run may find other content in a file.
func (h *Host) noteContent(file Entry) {
	if !h.doubts.isEmpty() {
		found, _ := h.doubts.find(h.key(file.Path))
		h.Doubt(found[Rewrites])
	}
}

// noteNames raises a doubt if a real run may find other names in a folder.
func (h *Host) noteNames(folder Entry, names []string) {
	if h.doubts.isEmpty() {
		return
	}
	found, _ := h.doubts.find(filepath.Join(h.key(folder.Path), AnyName))
	h.Doubt(found[Adds])
	_, node := h.doubts.find(h.key(folder.Path))
	var changes []string
	for name, child := range node.children {
		if _, isThere := slices.BinarySearch(names, name); isThere {
			changes = append(changes, child.here[Replaces])
		} else {
			changes = append(changes, cmp.Or(child.here[Adds], child.inside))
		}
	}
	slices.Sort(changes)
	h.Doubt(cmp.Or(changes...))
}
