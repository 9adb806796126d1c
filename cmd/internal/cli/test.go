package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

type testFlags struct {
	pattern, junit string
	host           testHost
}

func testCommand() *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the tests of a repo or a cookbook, on a pretend host or a throw-away one",
		Long: `Run the tests in tests/*.tengo, of each cookbook and at the top of the repo, or those in the given files
and folders. Each test converges a pretend host, so it needs no root and changes nothing. The exit code is 1
if a test fails.

A host_test runs only with --host or --via. It REALLY CHANGES that host, and nothing is put back.`,
		Example: `  agent test
  agent test cookbooks/web --run 'Red Hat' --junit report.xml
  agent test --host docker://scratch`,
		RunE: flags.run,
	}
	cmd.Flags().StringVar(&flags.pattern, "run", "", "only the tests whose names match this `PATTERN`, a regular expression")
	cmd.Flags().StringVar(&flags.junit, "junit", "", "also write the results to this `FILE` as JUnit XML")
	flags.host.addFlags(cmd)
	return addJSONFlag(cmd)
}

func (f *testFlags) run(cmd *cobra.Command, paths []string) (err error) {
	options := agent.TestOptions{Paths: paths}
	for _, name := range []string{"run", "junit"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s: is empty; give a value, or leave it out", name)
		}
	}
	if f.pattern != "" {
		if options.Pattern, err = regexp.Compile(f.pattern); err != nil {
			return fmt.Errorf("--run: %w; put a backslash before a bracket or star that is meant as it is", err)
		}
	}
	onHost, err := f.host.wanted()
	if err != nil {
		return err
	} else if !onHost {
		settings.Harmless(cmd)
	}
	cleanUp, err := useCookbookFolder(cmd, &options)
	defer cleanUp()
	if err != nil {
		return err
	}
	s, err := loadSettings(cmd, nil)
	if err != nil {
		return err
	}
	stop, abort := watchSignals()
	context.AfterFunc(abort, func() { cleanUp(); exit(errAborted) })
	if onHost {
		defer f.host.close()
		if options.OnHost, err = f.host.prepare(stop, s); err != nil {
			return err
		}
	}
	return f.runAndShow(stop, s, options, newPrinter(wantsJSON(cmd)))
}

func (f *testFlags) runAndShow(stop context.Context, s *settings.All, options agent.TestOptions, p printer) error {
	log := logConsole(s)
	options.Sink = log.Show
	options.Finished = func(result agent.TestResult) {
		if !p.asJSON {
			p.out.TestFinished(result)
			_ = p.out.Flush() // the last Flush reports it
		}
	}
	results, err := agent.Test(stop, s.Settings, options)
	if err = cmp.Or(err, log.Close()); stop.Err() != nil {
		return failure("the tests were stopped: " + context.Cause(stop).Error())
	} else if err != nil {
		return err
	}
	err = errors.Join(p.show(results, func(out *report.Output) { out.TestsFinished(results) }), p.out.Flush(), f.writeJUnit(results))
	switch {
	case err != nil:
		return failure(err.Error())
	case results.Failed > 0:
		return failure("")
	}
	return nil
}

func (f *testFlags) writeJUnit(results *agent.TestReport) error {
	if f.junit == "" {
		return nil
	}
	var text bytes.Buffer
	err := report.JUnit(&text, results)
	if err == nil {
		err = writeFiles(filepath.Dir(f.junit), map[string]*bytes.Buffer{filepath.Base(f.junit): &text})
	}
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}
