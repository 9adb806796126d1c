package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/settings"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/state"
)

var causeKinds = []string{
	string(event.CauseNew), string(event.CauseDrift), string(event.CauseOtherRun), string(event.CauseAttribute), string(event.CauseFact),
	string(event.CauseData), string(event.CauseRecipe), string(event.CauseSource), string(event.CauseUpstream),
	string(event.CauseNotification), string(event.CauseGuard), string(event.CauseAlways), string(event.CauseRollback), string(event.CausePrune),
	string(event.CauseDeclaration),
}

// changeFilter is the flags that select changes, as typed.
type changeFilter struct{ run, since, cause string }

func (f *changeFilter) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.run, "run", "", "only changes in this `RUN`: a number, or last")
	cmd.Flags().StringVar(&f.since, "since", "", "only changes since this `TIME`: 90m, 7d, 2026-12-25 or \"2026-12-25 10:00\"")
	cmd.Flags().StringVar(&f.cause, "cause", "", "only changes with a cause of this `KIND`: "+strings.Join(causeKinds, ", "))
	// This fails only for a flag that was never defined.
	_ = cmd.RegisterFlagCompletionFunc("cause", cobra.FixedCompletions(causeKinds, cobra.ShellCompDirectiveNoFileComp))
}

// query turns the flags, and the target if there is one, into a search of history.
func (f *changeFilter) query(h history, targets []string) (q state.Query, err error) {
	if len(targets) > 0 {
		if q, err = targetQuery(targets[0]); err != nil {
			return q, err
		}
	}
	q.LastRun = len(targets) == 0 && f.run == "" && f.since == ""
	if q.Cause = event.CauseKind(f.cause); f.cause != "" && !slices.Contains(causeKinds, f.cause) {
		return q, fmt.Errorf("--cause: there is no cause %q%s", f.cause, diag.SuggestOrList(f.cause, causeKinds))
	}
	if f.since != "" {
		if q.Since, err = parseSince(f.since, time.Now()); err != nil {
			return q, err
		}
	}
	if f.run != "" {
		q.Run, err = h.runNumber(f.run)
	}
	return q, err
}

// targetQuery tries the target both as a resource and as a path, since a file's name may have brackets.
func targetQuery(target string) (state.Query, error) {
	if target == "" {
		return state.Query{}, errors.New("the target is empty; give a type[name], a path or a glob, or leave it out")
	}
	path, err := filepath.Abs(target)
	if err != nil {
		return state.Query{}, fmt.Errorf("cannot tell where %s is: %w; give its whole path", target, err)
	}
	q := state.Query{Resource: target, Path: path}
	if strings.ContainsAny(target, "*?") {
		wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")
		// A regexp must be UTF-8, and takes any other byte of a name for U+FFFD.
		either := string([]rune(regexp.QuoteMeta(target) + "|" + regexp.QuoteMeta(path)))
		glob, err := regexp.Compile("(?s)^(?:" + wildcards.Replace(either) + ")$")
		if err != nil {
			return q, fmt.Errorf("cannot use %q as a glob: %w", target, err)
		}
		q.Match = glob.MatchString
	}
	return q, nil
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if days, ok := settings.ParseDays(text); ok {
		return now.AddDate(0, 0, -days), nil
	}
	for _, unit := range []string{"", "s"} { // a bare number is seconds
		if age, err := time.ParseDuration(text + unit); err == nil && age >= 0 {
			return now.Add(-age), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if then, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return then, nil
		}
	}
	return time.Time{}, fmt.Errorf(`--since: %q is not a time; write an age such as 90m or 7d, or a date such as 2026-12-25 or "2026-12-25 10:00"`, text)
}
