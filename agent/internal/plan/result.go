package plan

import "agentd/converger/event"

// Result is what an edit of the repo would do to its nodes. All its text is redacted.
type Result struct {
	// Nodes counts those that were compared.
	Nodes int `json:"nodes"`
	// Changes come in the order of their first node, and then of that node's resources.
	Changes []Change    `json:"changes"`
	Errors  []NodeError `json:"errors"`
}

// Kind says how a resource differs between the two versions.
type Kind string

// The kinds of Change.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	// Unknown means that the edit may change the resource, depending on something that only its host can tell.
	Unknown Kind = "unknown"
)

// Change is one resource's difference, on all the nodes that have just that difference.
type Change struct {
	// Resource is "type[name]". Within lists the custom resources around it, outermost first.
	Resource string   `json:"resource"`
	Within   []string `json:"within,omitempty"`
	Kind     Kind     `json:"kind"`
	Nodes    []string `json:"nodes"`
	// At is "file:line" of the declaration.
	At string `json:"at,omitempty"`
	// Changes has a Diff for text that may be shown.
	Changes []event.Change `json:"changes,omitempty"`
	Causes  []event.Cause  `json:"causes,omitempty"`
	// Notifies lists "ACTION type[name]" for all that the change would notify, also by way of other resources.
	Notifies []string `json:"notifies,omitempty"`
	// Note says what the plan could not tell, or does not show.
	Note string `json:"note,omitempty"`
}

// NodeError says why a node does not compile or render at the newer version.
type NodeError struct {
	Node  string `json:"node"`
	Error string `json:"error"`
}
