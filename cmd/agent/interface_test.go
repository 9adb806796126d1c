package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const releasedInterface = "released-interface.txt"

var releaseFolder = flag.String("release", "", "write "+releasedInterface+" from the agent and agentd in this `folder`")

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) `)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
	otherName   = regexp.MustCompile(`Also spelled (\w+)`)
)

// TestReleasedInterfaceIsKept fails if a command, flag, type, action or property of the last release
// is gone. Each setting has a flag, so this holds the settings too.
func TestReleasedInterfaceIsKept(t *testing.T) {
	t.Parallel()
	if *releaseFolder != "" {
		if err := os.WriteFile(releasedInterface, []byte(strings.Join(listInterface(t, *releaseFolder), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	released, err := os.ReadFile(releasedInterface)
	if err != nil {
		t.Fatal(err)
	}
	offered := listInterface(t, "")
	for line := range strings.Lines(string(released)) {
		owner, names, _ := strings.Cut(strings.TrimSpace(line), ":")
		at := slices.IndexFunc(offered, func(line string) bool { return strings.HasPrefix(line, owner+":") })
		if at < 0 {
			t.Errorf("%s was released, and is gone", owner)
			continue
		}
		for name := range strings.FieldsSeq(names) {
			if !slices.Contains(strings.Fields(offered[at]), name) {
				t.Errorf("%s: %s was released, and is gone or has changed", owner, name)
			}
		}
	}
}

// listInterface asks the programs in folder, or in PATH, what they offer. Each line is "OWNER: NAME...".
func listInterface(t *testing.T, folder string) (lines []string) {
	ask := func(words ...string) string {
		output, err := exec.Command(filepath.Join(folder, words[0]), words[1:]...).Output()
		if err != nil {
			t.Fatalf("%v: %v", words, err)
		}
		return string(output)
	}
	for commands := [][]string{{"agent"}, {"agentd"}}; len(commands) > 0; commands = commands[1:] {
		words := slices.Clip(commands[0])
		help, line := ask(append(words, "--help")...), strings.Join(words, " ")+":"
		for _, found := range flagLine.FindAllStringSubmatch(help, -1) {
			if line += " " + found[2]; found[1] != "" {
				line += " " + found[1] + "=" + found[2]
			}
		}
		lines = append(lines, line)
		_, listed, _ := strings.Cut(help, "Available Commands:")
		listed, _, _ = strings.Cut(listed, "\n\n")
		for _, found := range commandLine.FindAllStringSubmatch(listed, -1) {
			commands = append(commands, append(words, found[1]))
		}
	}

	var types []struct {
		Name                string
		Actions, Properties []struct{ Name, Description string }
	}
	if err := json.Unmarshal([]byte(ask("agent", "docs", "--json", "--repo", t.TempDir())), &types); err != nil {
		t.Fatal(err)
	}
	for _, kind := range types {
		actions, properties := "actions of "+kind.Name+": default="+kind.Actions[0].Name, "properties of "+kind.Name+":"
		for _, action := range kind.Actions {
			actions += " " + action.Name
		}
		for _, property := range kind.Properties {
			properties += " " + property.Name
			if found := otherName.FindStringSubmatch(property.Description); found != nil {
				properties += " " + found[1]
			}
		}
		lines = append(lines, actions, properties)
	}
	slices.Sort(lines)
	return lines
}
