package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
	"agentd/state"
)

func reportCommand() *cobra.Command {
	var file, since string
	var limit uint32
	var ofFleet bool
	cmd := &cobra.Command{
		Use:   "report --html FILE",
		Short: "Write history as one self-contained web page",
		Example: `  agent report --html report.html --since 7d
  agent report --html web1.html --host web1 --sudo`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case wantsJSON(cmd) && cmd.Flags().Changed("html"):
			return errors.New("give --html FILE or --json, not both")
		case !wantsJSON(cmd) && file == "":
			return errors.New("say where the report goes: --html FILE, --html - for stdout, or --json")
		case ofFleet && (cmd.Flags().Changed("host") || cmd.Flags().Changed("via")):
			return errors.New("--fleet asks the fleet server, and no host; leave out --host and --via")
		case len(file) > 2 && file[:2] == "--":
			return fmt.Errorf("--html needs a file, and %s looks like a flag; write ./%[1]s if it is the file", file)
		}
		return nil
	}
	cmd.RunE = withHistory(func(h history, _ []string) error {
		if ofFleet {
			page, err := fleetPage(cmd, since)
			if err != nil {
				return err
			}
			return writePage(h.out, file, page)
		}
		period, err := h.period(since, int(limit))
		if err != nil {
			return err
		}
		if h.asJSON {
			return h.out.PeriodJSON(period)
		}
		page, err := report.HTML(period)
		if err != nil {
			return err
		}
		return writePage(h.out, file, page)
	})
	cmd.Flags().StringVar(&file, "html", "", "write the page to this `FILE`, with mode 0600, or to stdout if -")
	cmd.Flags().StringVar(&since, "since", "", "only runs since this `TIME`: 90m, 7d, 2026-12-25 or \"2026-12-25 10:00\"")
	cmd.Flags().Uint32Var(&limit, "limit", 0, "only the newest `N` runs, or all if 0")
	cmd.Flags().BoolVar(&ofFleet, "fleet", false, "show the whole fleet in place of this host; --since is then 1d by default")
	settings.AddFlags(cmd, settings.Fleet)
	return alsoOnHost(addJSONFlag(cmd))
}

func writePage(out *report.Output, file string, page []byte) error {
	if file == "-" {
		_, err := out.Write(page)
		return err
	}
	if err := writePrivate(file, page); err != nil {
		return fmt.Errorf("cannot write the report to %s: %w", file, err)
	}
	out.Say("Wrote " + file + ".")
	return nil
}

func (h history) period(since string, limit int) (p report.Period, err error) {
	p.Now = time.Now()
	if since != "" {
		if p.Since, err = parseSince(since, p.Now); err != nil {
			return p, err
		}
	}
	if p.Runs, err = h.Runs(0); err != nil {
		return p, err
	}
	p.Recorded = len(p.Runs)
	p.Runs = slices.DeleteFunc(p.Runs, func(run *event.RunFinished) bool {
		return run.Status != event.Running && run.Time.Add(time.Duration(run.Seconds*float64(time.Second))).Before(p.Since)
	})
	if limit > 0 {
		p.Runs = p.Runs[:min(limit, len(p.Runs))]
	}
	p.Results = func(run uint64) ([]*state.Explained, error) {
		_, results, err := h.Run(run)
		return results, err
	}
	p.HasResults, err = h.RunsWithResults()
	return p, err
}

// writePrivate replaces a file whole, and does not keep its mode. Renaming onto a link or a device,
// such as /dev/stdout, would destroy it.
func writePrivate(path string, content []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file; name one, or - for stdout")
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if failed, is := errors.AsType[*fs.PathError](err); is {
		return failed.Err // its path is the temporary file's
	} else if err != nil {
		return err
	}
	if _, err = pending.Write(content); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return cmp.Or(err, pending.Cleanup())
}
