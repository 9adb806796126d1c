package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/state"
)

func whyChangedCommand() *cobra.Command {
	var filter changeFilter
	cmd := &cobra.Command{
		Use:   "why-changed [TARGET]",
		Short: "Explain why resources changed, newest first",
		Long: `Explain why resources changed, newest first.

TARGET is a type[name], a path, or a glob of either, in which * is any text, slashes too, and ? is
one character. Brackets stand for themselves. With no TARGET, --run or --since, it explains the
last run that changed anything.`,
		Example: `  agent why-changed 'service[nginx]'
  agent why-changed /etc/nginx/nginx.conf --limit 1
  agent why-changed '/etc/*' --cause drift --since 7d`,
		Args: takes(0, 1),
	}
	cmd.RunE = withHistory(func(h history, args []string) error {
		query, err := filter.query(h, args)
		if err != nil {
			return err
		}
		whole := h.asJSON || query.LastRun || query.Run != 0
		changes, more, err := fetchLimited(cmd, whole, func(limit int) ([]*state.Explained, error) {
			query.Limit = limit
			return h.Changes(query)
		})
		switch {
		case err != nil:
			return err
		case len(changes) == 0:
			return h.noChanges(query, args)
		case h.asJSON:
			return h.out.ChangesJSON(changes)
		}
		h.out.Changes(changes, time.Now())
		if more {
			h.out.Say("")
			h.out.Say("There are earlier changes; --limit 0 shows all.")
		}
		return nil
	})
	filter.addFlags(cmd)
	addLimitFlag(cmd, "changes")
	return alsoOnHost(addJSONFlag(cmd))
}

func (h history) noChanges(query state.Query, args []string) error {
	if query.Run != 0 {
		if run, _, err := h.Run(query.Run); err != nil {
			return err
		} else if run == nil {
			return h.noSuchRun(query.Run)
		}
	}
	if h.asJSON {
		return h.out.ChangesJSON(nil)
	}
	runs, err := h.Runs(1)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		h.out.Say(h.noRuns())
		return nil
	}
	text := "No change"
	if len(args) > 0 {
		text += " to " + args[0]
	}
	if query.Cause != "" {
		text += " with the cause " + string(query.Cause)
	}
	text += " is recorded"
	if query.Run != 0 {
		text += fmt.Sprintf(" in run %d", query.Run)
	}
	if !query.Since.IsZero() {
		text += " since " + query.Since.Local().Format(time.DateTime)
	}
	h.out.Say(text + ".")
	if len(args) == 0 {
		return nil
	}
	return h.suggestTargets(query, args[0])
}

// suggestTargets helps whoever typed a bare name, or a relative path from the wrong folder.
func (h history) suggestTargets(query state.Query, target string) error {
	if _, name, typed := strings.Cut(target, "["); typed {
		target = strings.TrimSuffix(name, "]")
	}
	part := filepath.Base(target)
	query.Match = func(name string) bool { return strings.Contains(name, part) }
	query.Limit = 100
	near, err := h.Changes(query)
	var names []string
	for _, change := range near {
		if !slices.Contains(names, change.Resource) && len(names) < 5 {
			names = append(names, change.Resource)
		}
	}
	if len(names) > 0 {
		h.out.Say("These have similar names, and did change: " + strings.Join(names, ", "))
	}
	return err
}
