package event

// Operator is the person who asked for a run or a release, as their own machine tells it. Nothing verifies it.
type Operator struct {
	User string `json:"user"`
	// Machine is empty in a trigger from an older agent.
	Machine string `json:"machine"`
	// Commit is what their repo had checked out. Modified says that its files differed from that commit.
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
}

// String names the operator for people, as in "you@laptop, commit 1a2b3c4 with local edits".
func (o *Operator) String() string {
	const shortCommit = 7
	text := o.User
	if o.Machine != "" {
		text += "@" + o.Machine
	}
	if o.Commit != "" {
		text += ", commit " + o.Commit[:min(shortCommit, len(o.Commit))]
	}
	if o.Commit != "" && o.Modified {
		text += " with local edits"
	}
	return text
}
