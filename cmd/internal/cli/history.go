package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/settings"
	"agentd/state"
)

// history is what the commands that read history work with.
type history struct {
	*state.Store
	printer
	dir string
}

// withHistory makes the RunE of a command that reads history.
func withHistory(work func(h history, args []string) error) func(*cobra.Command, []string) error {
	return withSettings(func(cmd *cobra.Command, s *settings.All, args []string) error {
		h := history{Store: state.Open(s.StateDir, nil), dir: s.StateDir, printer: newPrinter(wantsJSON(cmd))}
		return cmp.Or(work(h, args), h.out.Flush())
	})
}

func (h history) noRuns() string {
	return fmt.Sprintf("No run is recorded in %s. Each user has a state folder; --state-dir names another.", h.dir)
}

// noSuchRun is the error for a run that history lacks.
func (h history) noSuchRun(number uint64) error {
	return fmt.Errorf("the history in %s has no run %d; `agent runs` lists those it has", h.dir, number)
}

// Text stops here unless --limit says otherwise. JSON is whole, since a program would not see
// that it was cut.
const defaultTextLimit = 20

func addLimitFlag(cmd *cobra.Command, what string) {
	cmd.Flags().Uint32("limit", 0, fmt.Sprintf("show at most `N` %s, or all if 0 (default: %d in text, all in JSON)", what, defaultTextLimit))
}

// fetchLimited returns as many items as --limit asks for, or else all if whole is set, or else
// defaultTextLimit. It says that there are more only if the user did not choose the limit.
func fetchLimited[T any](cmd *cobra.Command, whole bool, fetch func(limit int) ([]T, error)) (items []T, more bool, err error) {
	if limit, _ := cmd.Flags().GetUint32("limit"); cmd.Flags().Changed("limit") || whole {
		items, err = fetch(int(limit))
		return items, false, err
	}
	items, err = fetch(defaultTextLimit + 1)
	return items[:min(len(items), defaultTextLimit)], len(items) > defaultTextLimit, err
}
