package value

// Editor is a Func that can be given a document to change.
type Editor interface {
	// Edit returns what the function makes of doc. A map is copied, and an XML element changed in place.
	Edit(doc any) (any, error)
}

// Sourced is a Func whose code can be compared with that of another compile.
type Sourced interface {
	// Source gives its code without comments or layout, with the attributes that it names and the plain values that it captures.
	Source() string
}

// Spelled is a string or number in a document, with the text that stood for it: 0644, 1.10 or a date.
// Only an Editor meets one. Scripts see Value, and it comes back as Spelled wherever they put it.
type Spelled struct {
	Value any
	Text  string
}

// Section is all that stands under one name in an INI document. Only an Editor meets one. It gives
// back a map if a script used the section by key, or a list if it used the records. In that list,
// each record that the Editor was given is a Section again, with its Line.
type Section struct {
	// Fields has the keys of all the records together. It is nil if there is no record left.
	Fields map[string]any
	// Line is that of the header, which tells records apart. It is 0 for a new or repeated section.
	Line int
	// Records has one item for each header, if there are several.
	Records []Section
	// Separate is set if each header is known to start a record, as [Peer] does, and not to reopen the section.
	Separate bool
}
