package event

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// CauseKind says why a resource acted. docs/why-changed.md defines each.
type CauseKind string

// The kinds of cause.
const (
	CauseNew          CauseKind = "new"
	CauseDrift        CauseKind = "drift"
	CauseAttribute    CauseKind = "attribute"
	CauseFact         CauseKind = "fact"
	CauseData         CauseKind = "data"
	CauseRecipe       CauseKind = "recipe"
	CauseSource       CauseKind = "source"
	CauseUpstream     CauseKind = "upstream"
	CauseNotification CauseKind = "notification"
	CauseGuard        CauseKind = "guard"
	CauseAlways       CauseKind = "always"
	CauseRollback     CauseKind = "rollback"
	CausePrune        CauseKind = "prune"
	// CauseDeclaration is a resource that adds to a file which several build together.
	CauseDeclaration CauseKind = "declaration"
	// CauseOtherRun is drift that is surely the work of a killed run, a run of another run list, or another resource.
	CauseOtherRun CauseKind = "other_run"
	// CauseRunList is only in a plan. A run calls such a resource new.
	CauseRunList CauseKind = "run_list"
)

// Cause is one reason for a change.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Name is the attribute, fact, file, call, guard or notifying resource.
	Name string `json:"name,omitempty"`
	// Formerly is the name under which a renamed attribute had the value From.
	Formerly string `json:"formerly,omitempty"`
	// Field is set if Name is an item of a data bag or a search, and leads to the key that changed. From and To are
	// then the item with that key alone.
	Field []string `json:"field,omitempty"`
	// Item is one that the call Name has gained or lost. One of From and To is then a list of it, and the other empty.
	Item string `json:"item,omitempty"`
	// From and To are JSON, so that large integers stay exact. Each is missing where there was
	// no value, or where it is secret.
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
	// At is "file:line".
	At string `json:"at,omitempty"`
	// Commit is the one that last touched the line At, if the repo is a git checkout.
	Commit *Commit `json:"commit,omitempty"`
	// Bundle is the one that holds the line At, if the repo came in one.
	Bundle string `json:"bundle,omitempty"`
	// Foreign is what drift did, and Modified the mtime that the path had before it was mended.
	Foreign  []Foreign `json:"foreign,omitempty"`
	Modified time.Time `json:"mtime,omitzero"`
	// Task is one whose resource asks for just what drift did, and so is its likely origin.
	Task string `json:"task,omitempty"`
	// Writer is set if what the resource found is, or may be, the work of one of the agent's own runs.
	Writer *Writer `json:"writer,omitempty"`
	// KeyLost is set on a resource that counts as new because its fingerprints were made with another key.
	KeyLost bool `json:"key_lost,omitempty"`
	// Certain is set, to false, only on a cause that could not be established for sure.
	Certain *bool `json:"certain,omitempty"`
	// Run and Key identify the change that sent a notification.
	Run uint64 `json:"run,omitempty"`
	Key string `json:"key,omitempty"`
	// Causes are the notifier's own. History fills them in when asked.
	Causes []Cause `json:"causes,omitempty"`
}

// Subject is the same for two causes that are about the same thing.
func (c *Cause) Subject() string { return fmt.Sprintf("%q %q %q %q", c.Kind, c.Name, c.Field, c.Item) }

// Distinct drops each data cause that says the same as an earlier one, as when two calls have read one key.
func Distinct(causes []Cause) []Cause {
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(causes, func(c Cause) bool {
		if c.Kind != CauseData || c.Certain != nil {
			return false
		}
		said := [4]string{c.Subject(), c.At, string(c.From), string(c.To)}
		repeated := seen[said]
		seen[said] = true
		return repeated
	})
}

// Writer is a run that changed what a resource manages, after that resource had last converged.
type Writer struct {
	Run    uint64 `json:"run"`
	Killed bool   `json:"killed,omitempty"`
	// RunList, Tasks and By are the run's, unless history has dropped it.
	RunList []string  `json:"run_list,omitempty"`
	Tasks   []string  `json:"tasks,omitempty"`
	By      *Operator `json:"by,omitempty"`
	// Key is that of the resource which made the change, if that is another one.
	Key string `json:"key,omitempty"`
}

// Commit is a git commit, or says that a line is in none yet.
type Commit struct {
	ID          string `json:"id,omitempty"`
	Subject     string `json:"subject,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitempty"`
}

// Foreign is a change that something else made to the host. An empty From or To means absent.
type Foreign struct {
	Property string `json:"property"`
	// From is nil if the resource now asks for another value: of the old one, only a hash is kept.
	From *string `json:"from,omitempty"`
	To   string  `json:"to"`
}

// Owed is a notification that has been sent, or is about to be, and is not yet delivered.
type Owed struct {
	// Target is "type[name]"; TargetKey is its Result.Key.
	Target    string `json:"target"`
	TargetKey string `json:"target_key"`
	// Owner is the key of the custom resource around the target, if any.
	Owner  string `json:"owner,omitempty"`
	Action string `json:"action"`
	// Senders has at least one entry.
	Senders []Sender `json:"senders"`
}

// Sender is the change that caused a notification.
type Sender struct {
	Resource  string `json:"resource"`
	Key       string `json:"key"`
	At        string `json:"at"`
	Run       uint64 `json:"run"`
	Immediate bool   `json:"immediate,omitempty"`
}
