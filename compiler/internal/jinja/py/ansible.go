package py

import "errors"

// Verbatim is the result of a filter such as to_json in the ansible dialect: a string that is not turned back into data.
type Verbatim string

// InOrder is an Object whose keys are walked in the order written.
type InOrder interface {
	Object
	InOrder()
}

// Printable is an Opaque that can be printed, such as a date.
type Printable interface {
	Opaque
	Str() string
	// Repr is empty if the value cannot be printed inside a list.
	Repr() string
}

// undefinedError is the error for using an undefined value. In the ansible dialect it makes a default undefined, where any other fails the render.
type undefinedError struct{ error }

func (e undefinedError) Unwrap() error { return e.error }

// Err is the error for using u.
func (u *Undefined) Err() error {
	if u.Blank {
		return u.Explain()
	}
	return undefinedError{u.Explain()}
}

// FromUndefined reports whether err came of using an undefined value.
func FromUndefined(err error) bool {
	_, ok := errors.AsType[undefinedError](err)
	return ok
}

// EntryAt returns an entry of d by its index, if it has so many.
func (d *Dict) EntryAt(i int) (Entry, bool) {
	if i >= len(d.entries) {
		return Entry{}, false
	}
	return d.entries[i], true
}
