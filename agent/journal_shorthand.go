package agent

import "agentd/converger"

// shorthand keeps the journal's lines from repeating what the lines before them said. Writer and reader each
// have one, and show it the same lines in the same order.
type shorthand struct {
	// key and path are those of the last intent.
	key, path string
	attempt   converger.Attempt
}

// journalMade stands for a deed that is the last attempt and nothing else. It has what an attempt lacks.
type journalMade struct {
	Action string `json:"action"`
	Mode   uint32 `json:"mode,omitempty"`
	UID    uint32 `json:"uid,omitempty"`
	GID    uint32 `json:"gid,omitempty"`
}

// shorten changes the line, its Declared and its Attempt.
func (s *shorthand) shorten(line *journalLine) {
	if line.Attempt != nil {
		s.attempt = *line.Attempt
	}
	s.swapRepeats(line)
	if done := line.Done; done != nil && s.isAttempt(done) {
		after := done.Effects[0].After
		line.Done, line.Made = nil, &journalMade{done.Action, after.Mode, after.UID, after.GID}
	}
}

// expand undoes shorten.
func (s *shorthand) expand(line *journalLine) {
	s.swapRepeats(line)
	if line.Attempt != nil {
		s.attempt = *line.Attempt
	}
	if made, a := line.Made, s.attempt; made != nil {
		a.After.Mode, a.After.UID, a.After.GID = made.Mode, made.UID, made.GID
		deed := converger.Deed{Author: converger.Author{Key: a.Key}, Action: made.Action, Effects: []converger.Effect{a.Effect}}
		line.Made, line.Done = nil, &journalDeed{Deed: deed, Whole: a.Whole, Reversal: a.Reversal}
	}
}

func (s *shorthand) isAttempt(done *journalDeed) bool {
	if len(done.Effects) != 1 || len(done.Notifies) > 0 || done.Irreversible || done.Cancels {
		return false
	}
	a, effect := &s.attempt, done.Effects[0]
	effect.Old, effect.After.Mode, effect.After.UID, effect.After.GID = "", 0, 0, 0
	return effect == a.Effect && done.Key == a.Key && done.Whole == a.Whole && done.Reversal == a.Reversal
}

// swapRepeats empties the names that the last intent has given. A second call brings them back.
func (s *shorthand) swapRepeats(line *journalLine) {
	if line.Intent != nil && line.Intent.Record != nil {
		s.key, s.path = line.Intent.Record.Key, line.Intent.Record.Path
	}
	if d := line.Declared; d != nil {
		d.Resource, d.Key, d.Path = swapEmpty(d.Resource, s.key), swapEmpty(d.Key, s.key), swapEmpty(d.Path, s.path)
	}
	if a := line.Attempt; a != nil {
		a.Key, a.Path = swapEmpty(a.Key, s.key), swapEmpty(a.Path, s.path)
	}
}

// swapEmpty exchanges the expected text and the empty one.
func swapEmpty(text, expected string) string {
	switch text {
	case expected:
		return ""
	case "":
		return expected
	}
	return text
}
