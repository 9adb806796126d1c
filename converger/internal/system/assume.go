package system

// Assumer is a System that cannot know what packages and commands bring, and so takes it for granted.
// Only the pretend host of `agent plan` and `agent test` is one.
type Assumer interface {
	// Assumes is false if the assumptions are turned off.
	Assumes() bool
	// Assume makes something exist that a resource needs and has not found, and reports whether it did.
	Assume(kind Assumable, name string) bool
	// Retract takes back an assumed User or Group, because a resource is about to create it.
	Retract(kind Assumable, name string)
	// Guesses counts the commands that have succeeded only because nobody gave them an answer.
	Guesses() int
}

// Assumable is a kind of thing that an Assumer takes for granted. Accounts go by name or number, and the others by path.
type Assumable int

// The kinds.
const (
	AssumedUser Assumable = iota
	AssumedGroup
	AssumedFolder
	// AssumedFile holds a Placeholder.
	AssumedFile
	AssumedEmptyFile
	AssumedTimeZone
)

// PlaceholderStart begins each Placeholder.
const PlaceholderStart = "(unknown content of "

// Placeholder is what a file holds on an Assumer if its real content cannot be known.
func Placeholder(origin string) string { return PlaceholderStart + origin + ")\n" }
