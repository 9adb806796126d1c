package explain

import (
	"slices"
	"strings"
	"unicode"

	"agentd/converger/resource"
)

// This file cuts what a resource asked for in each trial into properties, lines and words, for a design to read.

// One search keeps textRoom bytes of texts, and textRoomEach more for each question. A resource whose texts do not
// fit only takes more trials.
const (
	textRoom     = 32 << 20
	textRoomEach = 2 << 10
)

// keepText notes the wants behind an outcome, if they may be of use.
func (q *causeSearch) keepText(r *question, outcome string, spell func() []resource.Want) {
	const sizeOfWant = 32
	isSmallSearch := len(q.changes) <= fewChanges && len(q.questions) <= fewChanges
	if isSmallSearch || len(q.changes) < 2 || r.appeared || r.texts[outcome] != nil {
		return
	}
	wants, size := spell(), 0
	for _, want := range wants {
		size += sizeOfWant + len(want.Value)
	}
	if size > q.textRoom {
		return
	} else if r.texts == nil {
		r.texts = map[string][]resource.Want{}
	}
	r.texts[outcome], q.textRoom = wants, q.textRoom-size
}

func (d *design) readProperties(r *question, outcomes []string) reading {
	// The real run has not kept its texts, so a replay with nothing put back must give them.
	if r.texts[r.now] == nil && !d.isRepeatable(r) {
		return reading{}
	}
	byProperty := map[string][]string{}
	for i, outcome := range outcomes {
		if r.texts[outcome] == nil {
			return reading{}
		}
		for _, want := range r.texts[outcome] {
			if byProperty[want.Property] == nil {
				byProperty[want.Property] = make([]string, len(outcomes))
			}
			// The mark tells an empty value from a property that is not there.
			byProperty[want.Property][i] = "\n" + want.Value
		}
	}
	all := reading{complete: true}
	for _, values := range byProperty {
		found := d.readText(values, lines, words)
		all.causes, all.complete = append(all.causes, found.causes...), all.complete && found.complete
	}
	return all
}

type splitter func(string) []string

func lines(text string) []string { return strings.SplitAfter(text, "\n") }

// words cuts a text wherever letters and digits begin or end.
func words(text string) (pieces []string) {
	start, inWord := 0, false
	for i, c := range text {
		isWord := unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_'
		if isWord != inWord {
			pieces, start, inWord = append(pieces, text[start:i]), i, isWord
		}
	}
	return append(pieces, text[start:])
}

// readText reads a text as a whole or else in pieces, which each splitter makes smaller than the one before.
func (d *design) readText(texts []string, splitters ...splitter) reading {
	whole := readValue(d, texts)
	if whole.complete {
		return whole
	} else if len(splitters) == 0 {
		return d.readJoined(texts, whole)
	}
	pieces := splitEach(texts, splitters[0])
	var attempts []reading
	if slices.ContainsFunc(pieces, func(some []string) bool { return len(some) != len(pieces[0]) }) {
		pieces = betweenAnchors(pieces)
	}
	if len(pieces[0]) > 1 || len(splitters) > 1 {
		byPlace := d.readByPlace(pieces, splitters[1:])
		if byPlace.complete {
			return byPlace
		}
		attempts = append(attempts, byPlace)
	}
	for _, split := range splitters {
		attempts = append(attempts, d.readByCount(splitEach(texts, split)))
	}
	var all reading
	for _, found := range attempts {
		if all.doubtful = all.doubtful || found.doubtful; !found.doubtful {
			all.causes = append(all.causes, found.causes...)
		}
	}
	return all
}

// readJoined is for values that were written with nothing between them. One letter says little, so it returns
// otherwise unless every letter has its cause.
func (d *design) readJoined(texts []string, otherwise reading) reading {
	if slices.ContainsFunc(texts, func(text string) bool { return len(text) != len(texts[0]) }) {
		return otherwise
	}
	all, column := reading{complete: true}, make([]byte, len(texts))
	for place := 0; place < len(texts[0]) && all.complete; place++ {
		for i, text := range texts {
			column[i] = text[place]
		}
		all.add(readValue(d, column))
	}
	if !all.complete {
		return otherwise
	}
	return all
}

func splitEach(texts []string, split splitter) [][]string {
	pieces := make([][]string, len(texts))
	for i, text := range texts {
		pieces[i] = split(text)
	}
	return pieces
}

// betweenAnchors lines up texts that have different numbers of pieces. An anchor is a piece that each has once, in the
// same order. All that stands between two anchors becomes one piece.
func betweenAnchors(pieces [][]string) [][]string {
	const repeated = -1
	places := make([]map[string]int, len(pieces))
	for i, some := range pieces {
		places[i] = make(map[string]int, len(some))
		for place, piece := range some {
			if _, seen := places[i][piece]; seen {
				place = repeated
			}
			places[i][piece] = place
		}
	}
	joined, starts := make([][]string, len(pieces)), make([]int, len(pieces))
	for _, piece := range pieces[0] {
		isAnchor := true
		for i := 0; i < len(pieces) && isAnchor; i++ {
			place, found := places[i][piece]
			isAnchor = found && place >= starts[i]
		}
		for i := 0; i < len(pieces) && isAnchor; i++ {
			joined[i] = append(joined[i], strings.Join(pieces[i][starts[i]:places[i][piece]], ""))
			starts[i] = places[i][piece] + 1
		}
	}
	for i, some := range pieces {
		joined[i] = append(joined[i], strings.Join(some[starts[i]:], ""))
	}
	return joined
}

// readByPlace compares the first pieces of all trials, then the second, and so on.
func (d *design) readByPlace(pieces [][]string, finer []splitter) reading {
	all, column := reading{complete: true}, make([]string, len(pieces))
	for place := range pieces[0] {
		for i := range column {
			column[i] = pieces[i][place]
		}
		all.add(d.readText(column, finer...))
	}
	return all
}

// readByCount compares how often each piece occurs, which serves where pieces come, go or move. It is never
// complete, since it does not see their order.
func (d *design) readByCount(pieces [][]string) (all reading) {
	counts := map[string][]int32{}
	for i, some := range slices.Backward(pieces) {
		for _, piece := range some {
			// A piece that neither run has comes of several changes together.
			if counts[piece] == nil && i >= len(pieces)-2 {
				counts[piece] = make([]int32, len(pieces))
			}
			if counted := counts[piece]; counted != nil {
				counted[i]++
			}
		}
	}
	for _, counted := range counts {
		all.add(readValue(d, counted))
	}
	return all
}

func (r *reading) add(piece reading) {
	r.causes, r.complete, r.doubtful = append(r.causes, piece.causes...), r.complete && piece.complete, r.doubtful || piece.doubtful
}
