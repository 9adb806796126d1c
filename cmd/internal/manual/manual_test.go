package manual

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestGenerate(t *testing.T) {
	run := func(*cobra.Command, []string) {}
	show := &cobra.Command{Use: "show RUN", Short: "Show a run", Long: ".starts with a dot, then \\ and é", Example: "agent show 1", Run: run}
	show.Flags().IntP("limit", "n", 20, "show at most `N` runs")
	agent := &cobra.Command{Use: "agent", Short: "Converge", Version: "1.2"}
	agent.AddCommand(show, &cobra.Command{Use: "secret", Hidden: true, Run: run})
	files, err := Generate(agent, &cobra.Command{Use: "agentd", Short: "Stay", Run: run})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, want string }{
		{"man/man1/agent.1", `\&agent\-show(1)`},
		{"man/man1/agent-show.1", `.TH AGENT-SHOW 1 "" "agentd 1.2"`},
		{"man/man1/agent-show.1", `\&.starts with a dot, then \e and \[u00E9]`},
		{"man/man1/agent-show.1", "\\&\\-n, \\-\\-limit N\n\\&show at most N runs (default: 20)\n"},
		{"man/man8/agentd.8", `\&agentd \- Stay`},
		{"man/man5/agentd.yaml.5", `Also \-\-state\-dir and AGENTD_STATE_DIR.`},
		{"agentd.yaml", "\n#state_dir:"},
		{"zsh/_agentd", "#compdef agentd"},
	} {
		if got := files[c.file].String(); !strings.Contains(got, c.want) {
			t.Errorf("%s lacks %q:\n%s", c.file, c.want, got)
		}
	}
	if files["man/man1/agent-secret.1"] != nil {
		t.Error("a hidden command has a page")
	}
}
