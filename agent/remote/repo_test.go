package remote

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/agent"
)

func writeRepo(t *testing.T, files map[string]string) string {
	repo := t.TempDir()
	for name, text := range files {
		path := filepath.Join(repo, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return repo
}

func TestHostGetsOnlyWhatItLacksAndNoSecrets(t *testing.T) {
	repo := writeRepo(t, map[string]string{"roles/same": "1", "roles/edited": "new", "roles/.git/HEAD": "x", "secrets/key.age": "x", "notes": "x"})
	p, err := newPack(Options{Settings: agent.Settings{Repo: repo}, Stage: &Stage{}, Include: []string{"secrets"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := p.manifest.paths(), []string{"roles", "roles/edited", "roles/same"}; !slices.Equal(got, want) {
		t.Errorf("the pack has %q, want %q", got, want)
	}
	old := writeRepo(t, map[string]string{"roles/same": "1", "roles/edited": "old", "roles/gone": "x"})
	next, fetches := filepath.Join(t.TempDir(), "next"), 0
	err = unpack(next, old, p.manifest, readManifest(old), func() ([]byte, error) { fetches++; return []byte("new"), nil })
	if got := readManifest(next); err != nil || fetches != 1 || !maps.Equal(got, p.manifest) {
		t.Errorf("after %d fetches the host has %v, %v; want %v after one", fetches, got, err, p.manifest)
	}
}

func TestStage(t *testing.T) {
	repo := writeRepo(t, map[string]string{
		"stages/live.yaml":  "secrets: [tls]\nhosts:\n- {host: 'deploy@a:22', roles: [web], secrets: ['db/*']}\n- {host: b, name: db1, roles: [db]}\n",
		"stages/twice.yaml": "hosts: [a, a]\n",
	})
	stage, err := LoadStage(repo, "live")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ roles, names, want string }{
		{"", "", "deploy@a:22 db1"},
		{"web", "", "deploy@a:22"},
		{"", "b a", "deploy@a:22 db1"},
		{"web", "db1", "in stages/live.yaml, none of db1 has the role web"},
	} {
		hosts, err := stage.Select(strings.Fields(c.roles), strings.Fields(c.names))
		var got []string
		for _, h := range hosts {
			got = append(got, h.Label())
		}
		if strings.Join(got, " ") != c.want && fmt.Sprint(err) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	for name, want := range map[string][2]bool{"tls/site.key": {true, true}, "db/password": {true, false}, "tls2": {}, "tls/../root": {}} {
		if got := [2]bool{grants(stage.Hosts[0].Secrets, name), grants(stage.Hosts[1].Secrets, name)}; got != want {
			t.Errorf("the hosts may ask for %s: %v, want %v", name, got, want)
		}
	}
	if mistakes := CheckStages(repo); len(mistakes) != 1 || !strings.Contains(mistakes[0].Error(), "the host a is listed twice") {
		t.Errorf("the mistakes are %v", mistakes)
	}
}
