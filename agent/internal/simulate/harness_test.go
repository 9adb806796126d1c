package simulate

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
)

// recipeOptions writes a repo whose run list is one recipe. files are the other files of its cookbook.
func recipeOptions(t testing.TB, platform, recipe string, files map[string]string) Options {
	t.Helper()
	repo := fstest.MapFS{"cookbooks/app/recipes/default.tengo": {Data: []byte(recipe)}}
	for name, text := range files {
		repo["cookbooks/app/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, repo); err != nil {
		t.Fatal(err)
	}
	return Options{Platform: platform, Compiler: compiler.Options{
		Repo: dir, Types: converger.Types(), RunList: []string{"app"}, NodeName: "web1",
		Secret: func(string) ([]byte, error) { return []byte("correct horse"), nil },
	}}
}

type results struct {
	noLedger
	all []*event.Result
}

func (r *results) Observe(o *converger.Observation) { r.all = append(r.all, o.Result) }

// converge lists the actions that acted. Its error also holds each failed resource's reason, and each warning.
func converge(t testing.TB, options Options) (r *Run, acted []string, err error) {
	seen := &results{}
	options.Ledger = seen
	r, err = Node(t.Context(), options)
	for _, result := range seen.all {
		if result.Outcome == event.Changed {
			acted = append(acted, result.Action+" "+result.Resource)
		} else if result.Error != "" {
			err = errors.Join(err, errors.New(result.Error+"\n"+result.Output))
		}
	}
	for _, message := range r.Messages {
		if message.Level == event.Warn {
			err = errors.Join(err, errors.New("warning: "+message.Text))
		}
	}
	return r, acted, err
}
