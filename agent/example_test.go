package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

// newRepo makes a folder with one recipe, which writes the attribute port to a file beside it.
func newRepo() (settings agent.Settings, setPort func(int)) {
	repo, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	save := func(name, text string) string {
		path := filepath.Join(repo, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			log.Fatal(err)
		}
		return path
	}
	recipe := fmt.Sprintf(`file("app config", {path: %q, content: "port " + string(node.port)})`, filepath.Join(repo, "app.conf"))
	settings = agent.Settings{
		Repo: repo, StateDir: filepath.Join(repo, "state"), NodeName: "web1",
		Files: []string{save("app.tengo", recipe)}, JSON: []string{save("node.json", `{"port": 80}`)},
	}
	return settings, func(port int) { save("node.json", fmt.Sprintf(`{"port": %d}`, port)) }
}

// The sink is told of each event as it happens.
func ExampleRun() {
	settings, _ := newRepo()
	defer os.RemoveAll(settings.Repo)

	run, err := agent.Run(context.Background(), settings, func(e event.Event) {
		if result, isResult := e.(*event.Result); isResult {
			fmt.Println(result.Resource, result.Outcome)
		}
	})
	if err != nil {
		fmt.Println("no resource acted:", err)
		return
	}
	fmt.Printf("run %d: %s, %d of %d changed\n", run.Run, run.Status, run.Changed, run.Total)
	// Output:
	// file[app config] changed
	// run 1: success, 1 of 1 changed
}

// A dry run reports what would change, and neither changes nor records anything.
func ExampleRun_dryRun() {
	settings, _ := newRepo()
	defer os.RemoveAll(settings.Repo)

	settings.DryRun = true
	run, err := agent.Run(context.Background(), settings, func(event.Event) {})
	if err != nil {
		fmt.Println(err)
		return
	}
	_, err = os.Stat(filepath.Join(settings.Repo, "app.conf"))
	fmt.Println(run.Changed, "would change; the file is missing:", os.IsNotExist(err))
	// Output:
	// 1 would change; the file is missing: true
}

// Causes are found as a run ends, so they are read from history and not from the sink.
func ExampleRun_causes() {
	settings, setPort := newRepo()
	defer os.RemoveAll(settings.Repo)

	for _, port := range []int{80, 8080} {
		setPort(port)
		if _, err := agent.Run(context.Background(), settings, func(event.Event) {}); err != nil {
			fmt.Println(err)
			return
		}
	}
	changes, err := state.Open(settings.StateDir, nil).Changes(state.Query{Resource: "file[app config]", Limit: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, cause := range changes[0].Causes {
		fmt.Printf("%s %s went %s -> %s\n", cause.Kind, cause.Name, cause.From, cause.To)
	}
	// Output:
	// attribute port went 80 -> 8080
}
