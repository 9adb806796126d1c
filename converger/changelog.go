package converger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/exactjson"
	"agentd/converger/internal/system"
)

const changeLogName = "pending-changes"

// mostRepeated is the longest list of recipes that each appended line spells out. Older builds know no other
// form, but a long run list on every line would cost its length times the number of changes.
const mostRepeated = 32

// pendingChange is a change to which a resource that is not declared yet may subscribe.
type pendingChange struct {
	event.Sender
	waiting
	// notified holds the notifications that are stored for it already, so that none is sent twice.
	notified map[notificationKey]bool
}

// waiting says which recipes may still declare a subscriber to a change.
type waiting struct {
	// Recipes is the part of its run's run list that has not succeeded since.
	Recipes []string `json:"recipes,omitempty"`
	// Only is set once another run list has succeeded. From then on, runs without any of Recipes ignore
	// the change, so that a subscriber which they gain later does not act on old news.
	Only bool `json:"only,omitempty"`
}

// changeLog keeps pending changes from run to run. A custom action declares its resources as it
// goes, so a run may fail or be killed after a change and before the subscriber to it is known.
//
// Any change may need an entry, and a commit to history for each would be slow. So the log is a file
// of JSON lines, which is synced before commands and rewritten as the run ends.
type changeLog struct {
	files system.Files
	// path is empty if nothing is to be stored.
	path    string
	runList []string
	listed  map[string]bool
	// lastRecipes are those of the last change that this run has written to the open file.
	lastRecipes []string
	// byKey holds each resource's changes, oldest first. Subscribers are told only of the last one.
	byKey map[string][]*pendingChange
	file  system.File
	// stored means that the file exists; unsynced, that it has lines which a power cut might lose.
	stored, unsynced bool
	// readErr bars every write, since that could replace entries which were not read.
	readErr error
}

// changeLine records a change or, without one, more notifications for the last change of Key.
type changeLine struct {
	Change   *event.Sender     `json:"change,omitempty"`
	Key      string            `json:"key,omitempty"`
	Notified []notificationKey `json:"notified,omitempty"`
	// SameRecipes stands for the Recipes of the change before it.
	SameRecipes bool `json:"same_recipes,omitempty"`
	waiting
}

func openChangeLog(options Options) *changeLog {
	l := &changeLog{files: options.System, byKey: map[string][]*pendingChange{}, runList: options.RunList, listed: map[string]bool{}}
	for _, recipe := range l.runList {
		l.listed[recipe] = true
	}
	if options.StateDir == "" {
		return l
	}
	path := filepath.Join(options.StateDir, changeLogName)
	text, err := l.files.ReadFile(path)
	var recipes []string
	for text := range bytes.Lines(text) {
		// A line that was cut short is about a change which was never made.
		if line := (changeLine{}); exactjson.Unmarshal(text, &line) == nil {
			if line.SameRecipes {
				line.Recipes = recipes
			} else if line.Change != nil {
				recipes = line.Recipes
			}
			l.apply(line)
		}
	}
	if !options.DryRun {
		if l.path, l.stored = path, err == nil; !errors.Is(err, fs.ErrNotExist) {
			l.readErr = err
		}
	}
	return l
}

func (l *changeLog) apply(line changeLine) {
	if line.Change != nil {
		line.Key = line.Change.Key
		l.byKey[line.Key] = append(l.byKey[line.Key], &pendingChange{Sender: *line.Change, waiting: line.waiting})
	}
	c := l.last(line.Key)
	for i := 0; c != nil && i < len(line.Notified); i++ {
		if c.notified == nil {
			c.notified = map[notificationKey]bool{}
		}
		c.notified[line.Notified[i]] = true
	}
}

// last returns nil if the resource has no pending change.
func (l *changeLog) last(key string) *pendingChange {
	if changes := l.byKey[key]; len(changes) > 0 {
		return changes[len(changes)-1]
	}
	return nil
}

// has reports whether a resource's last change is of the sender's run, and has had just these notifications.
func (l *changeLog) has(sender event.Sender, notified []notificationKey) bool {
	c := l.last(sender.Key)
	return c != nil && c.Run == sender.Run && len(c.notified) == len(notified) &&
		!slices.ContainsFunc(notified, func(n notificationKey) bool { return !c.notified[n] })
}

// pending is last, but passes over a change that is kept only for recipes which this run lacks.
func (l *changeLog) pending(key string) *pendingChange {
	c := l.last(key)
	if c == nil || c.Only && !slices.ContainsFunc(c.Recipes, l.inRunList) {
		return nil
	}
	return c
}

func (l *changeLog) inRunList(recipe string) bool { return l.listed[recipe] }

// runSucceeded forgets a resource's changes, unless they wait for recipes that this run lacked.
func (l *changeLog) runSucceeded(key string) {
	if c := l.last(key); c != nil && slices.Equal(c.Recipes, l.runList) {
		delete(l.byKey, key)
	} else if c != nil {
		if c.waiting = (waiting{slices.DeleteFunc(slices.Clone(c.Recipes), l.inRunList), true}); len(c.Recipes) == 0 {
			delete(l.byKey, key)
		}
	}
}

// add stores a change that is about to be made.
func (l *changeLog) add(sender event.Sender, notified []notificationKey) (*pendingChange, error) {
	recipes := l.runList
	if earlier := l.last(sender.Key); earlier != nil && !slices.Equal(earlier.Recipes, recipes) {
		recipes = slices.Concat(recipes, slices.DeleteFunc(slices.Clone(earlier.Recipes), l.inRunList))
	}
	err := l.append(changeLine{Change: &sender, Notified: notified, waiting: waiting{Recipes: recipes}})
	return l.last(sender.Key), err
}

func (l *changeLog) append(line changeLine) error {
	if l.apply(line); l.path == "" {
		return nil
	}
	if l.file == nil {
		l.lastRecipes = nil
	}
	if len(line.Recipes) > mostRepeated && slices.Equal(line.Recipes, l.lastRecipes) {
		line.Recipes, line.SameRecipes = nil, true
	} else if line.Change != nil {
		l.lastRecipes = line.Recipes
	}
	text, err := exactjson.Marshal(line)
	if err = cmp.Or(err, l.readErr); err == nil && l.file == nil {
		l.file, err = l.files.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		// The last line of a killed run may lack its end.
		text = append([]byte("\n"), text...)
	}
	if err == nil {
		l.stored, l.unsynced = true, true
		if _, err = l.file.Write(append(text, '\n')); err != nil {
			_, l.file = l.file.Close(), nil
		}
	}
	return changeLogError(err)
}

// withdraw forgets a change that was not made after all, or was put back.
func (l *changeLog) withdraw(c *pendingChange) {
	l.byKey[c.Key] = slices.DeleteFunc(l.byKey[c.Key], func(other *pendingChange) bool { return other == c })
}

// forget drops the changes that match.
func (l *changeLog) forget(match func(*pendingChange) bool) {
	for key, changes := range l.byKey {
		l.byKey[key] = slices.DeleteFunc(changes, match)
	}
}

func (l *changeLog) sync() error {
	if !l.unsynced || l.file == nil {
		return nil
	}
	l.unsynced = false
	return changeLogError(l.file.Sync())
}

// close leaves only what is still pending. If that fails, the longer log stays, which loses nothing.
func (l *changeLog) close() {
	if !l.stored {
		return
	}
	if l.file != nil {
		_, l.file = l.file.Close(), nil
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(l.byKey)) {
		if c := l.last(key); c != nil {
			line, _ := exactjson.Marshal(changeLine{Change: &c.Sender, Notified: slices.Collect(maps.Keys(c.notified)), waiting: c.waiting}) // plain data
			text = append(append(text, line...), '\n')
		}
	}
	if len(text) == 0 {
		_ = l.files.Remove(l.path)
	} else {
		_ = l.files.ReplaceFile(l.path, text, 0o600)
	}
}

func changeLogError(err error) error {
	if err != nil {
		return fmt.Errorf("cannot record a change for the resources that subscribe to it: %w", err)
	}
	return nil
}
