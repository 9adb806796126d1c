package converger

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentd/converger/event"
	"agentd/converger/internal/pretend"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Context() context.Context
	Fatal(...any)
}

func runDrawn(t tester, m *pretend.Machine, recipe []drawn, dryRun bool) (results []event.Result) {
	e := New(t.Context(), Options{
		System: m, DryRun: dryRun, Run: 1, StateDir: "/var/lib", Ledger: &memoryLedger{}, Secrets: redact.New(nil),
		Sink: func(happened event.Event) {
			if result, ok := happened.(*event.Result); ok {
				results = append(results, *result)
			}
		},
	})
	collection := &resource.Collection{}
	for _, d := range recipe {
		collection.Add(d.declare(t, e))
	}
	_ = e.Converge(collection) // the results have each failure
	if _, err := e.Close(); err != nil {
		t.Fatal(err)
	}
	return results
}

// answerOf is what a result claims. A custom resource's changes only repeat the results inside it.
func answerOf(r event.Result) string {
	if strings.HasPrefix(r.Resource, "custom[") || strings.HasPrefix(r.Resource, "atomic[") {
		r.Changes = nil
	}
	return fmt.Sprint(r.Resource, " ", r.Action, " ", r.Outcome, " ", r.Changes)
}

func listOf(results []event.Result) (text string) {
	for _, r := range results {
		text += answerOf(r) + " " + r.Note + r.Error + "\n"
	}
	return text
}

var namedResource = regexp.MustCompile(`\w+\[(r\d+|handler)\]`)

// compareRuns draws a host and a recipe, and returns the results of a dry run that the real run has borne out.
func compareRuns(t *rapid.T, exact bool) []event.Result {
	m, d := newMachine(t), &drawer{T: t, exact: exact}
	history, recipe := d.recipe(0, 6), d.recipe(2, 8)
	runDrawn(t, m, history, false)
	dry, done := runDrawn(t, m, recipe, true), runDrawn(t, m, recipe, false)
	fail := func(format string, args ...any) {
		t.Fatalf("%s\nhistory: %v\nrecipe: %v\ndry run:\n%sreal run:\n%s", fmt.Sprintf(format, args...), history[1:], recipe[1:], listOf(dry), listOf(done))
	}
	// A failure cuts a custom resource short, and makes a transaction take its files back. A dry run foretells
	// neither what a tool will refuse nor what follows.
	if slices.ContainsFunc(done, func(r event.Result) bool {
		return r.Outcome == event.Failed || r.Outcome == event.Ignored && (strings.Contains(r.Error, "exited with") || strings.Contains(r.Error, "not empty"))
	}) {
		return nil
	}
	all := done
	// What a custom action declares only in the real run is taken to leave later resources alone, as a command is.
	for _, r := range done {
		isTold := slices.ContainsFunc(dry, func(told event.Result) bool { return told.Resource == r.Resource })
		owner := slices.IndexFunc(dry, func(told event.Result) bool {
			return told.Outcome == event.Unknown && slices.Contains(r.Within, told.Resource)
		})
		if r.Outcome == event.Changed && !isTold && owner >= 0 {
			dry, done = dry[:owner+1], nil
			break
		}
	}
	var pending []string
	for _, r := range dry {
		if r.Outcome != event.Unknown && !slices.ContainsFunc(all, func(other event.Result) bool { return answerOf(other) == answerOf(r) }) {
			fail("the dry run was sure of %s", answerOf(r))
		}
		if r.Outcome == event.Unknown && !slices.ContainsFunc(namedResource.FindAllString(r.Note, -1), func(id string) bool { return slices.Contains(pending, id) }) {
			fail("%s does not name the pending change that it hangs on", r.Resource)
		}
		if r.Outcome == event.Unknown || r.Outcome == event.Changed {
			pending = append(append(pending, r.Resource), r.Within...)
		}
	}
	for _, r := range done {
		covers := func(told event.Result) bool {
			return told.Resource == r.Resource && told.Action == r.Action || told.Outcome == event.Unknown && slices.Contains(r.Within, told.Resource)
		}
		if r.Outcome == event.Changed && !slices.ContainsFunc(dry, covers) {
			fail("the dry run said nothing of %s", answerOf(r))
		}
	}
	return dry
}

func TestWhatADryRunIsSureOfHappens(t *testing.T) {
	checkTimes(t, 3, func(t *rapid.T) { compareRuns(t, false) })
}

// Files, links and accounts are pretended whole, so whatever reads them without a command gets an answer.
func TestNothingIsUnknownAfterChangesThatAreKnown(t *testing.T) {
	checkTimes(t, 3, func(t *rapid.T) {
		dry := compareRuns(t, true)
		if slices.ContainsFunc(dry, func(r event.Result) bool { return r.Outcome == event.Unknown }) {
			t.Fatalf("nothing should be unknown:\n%s", listOf(dry))
		}
	})
}
