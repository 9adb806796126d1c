package builtin

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"agentd/converger/internal/git"
	"agentd/converger/internal/host"
	"agentd/converger/internal/pretend"
)

func init() { addCases(gitCases) }

// gitOrigin makes the repository "up": the annotated tag v1 has f = 1, and main has f = 2.
const gitOrigin = `g() { git -c user.name=t -c user.email=t@example.com "$@"; }
g init -qb main up; echo 1 > up/f; g -C up add f; g -C up commit -qm 1; g -C up tag -am 1 v1; echo 2 > up/f; g -C up commit -qam 2; `

// withOrigin gives the pretend host a git that knows gitOrigin's repository, which is in folder.
// If there is a clone d, it makes that again, since it cannot read real git's.
func withOrigin(folder string, clone props, changed map[string]string) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) {
		ids := strings.Fields(sh(t, "git -C "+folder+" rev-parse main v1^{}"))
		origin := pretend.GitRemote{
			Head: "refs/heads/main", Refs: map[string]string{"refs/heads/main": ids[0], "refs/tags/v1": ids[1]},
			Commits: map[string]map[string]string{ids[0]: {"f": "2\n"}, ids[1]: {"f": "1\n"}},
		}
		working, err := m.Getwd()
		must(t, err)
		m.WithGit(map[string]pretend.GitRemote{filepath.Join(working, "up"): origin, filepath.Join(working, folder): origin})
		if clone != nil {
			must(t, m.RemoveAll("d"))
			_, err := newRunOn(t, m).apply(declared{"git", "d", clone})
			must(t, err)
		}
		for path, text := range changed {
			must(t, m.Put(path, text, 0o644))
		}
	}
}

var plainOrigin = withOrigin("up", nil, nil)

var gitCases = map[string][]conformance{"git": {
	{about: "clone", pretend: plainOrigin, setup: gitOrigin, name: "d", props: props{"repository": "up"}, check: `is "$(cat d/f) $(git -C d rev-parse --abbrev-ref @{u})" "2 origin/main"`},
	{about: "annotated tag, shallow", pretend: plainOrigin, setup: gitOrigin + `mkdir d`, name: "d", props: props{"repo": "up", "revision": "v1", "depth": int64(1)},
		check: `is "$(cat d/f) $(git -C d describe)" "1 v1"; test -f d/.git/shallow`},
	{about: "back to a tag", setup: gitOrigin + `g clone -q up d; echo mine > d/f; touch d/new`, name: "d",
		props: props{"repository": "up", "reference": "v1", "checkout_branch": "deploy"}, check: `is "$(cat d/f d/new) $(git -C d branch --show-current)" "1 deploy"`,
		pretend: withOrigin("up", props{"repository": "up"}, map[string]string{"d/f": "mine\n", "d/new": ""})},
	{about: "changed remote", setup: gitOrigin + `g clone -q up d; mv up moved; echo mine > d/f`, name: "d",
		props:   props{"repository": "moved", "additional_remotes": props{"other": "/srv/other"}},
		check:   `git -C d fetch -q; is "$(cat d/f) $(git -C d remote get-url other)" "mine /srv/other"`,
		pretend: withOrigin("moved", props{"repository": "up"}, map[string]string{"d/f": "mine\n"})},
	{about: "after a killed clone", setup: gitOrigin + `g init -q d`, name: "d", props: props{"action": "checkout", "repository": "up", "branch": "main"}, check: `is $(cat d/f) 2`,
		pretend: func(t *testing.T, m *pretend.Machine) {
			plainOrigin(t, m)
			must(t, git.Checkout{Context: t.Context(), Host: host.New(m), Folder: "d"}.Init(git.Target{}))
		}},
	{about: "no files", pretend: plainOrigin, setup: gitOrigin, name: "d", props: props{"repository": "up", "enable_checkout": false}, check: `is $(ls -A d) .git`},
	{about: "files after all", setup: gitOrigin + `g clone -qn up d`, name: "d", props: props{"repository": "up"}, check: `is $(cat d/f) 2`,
		pretend: func(t *testing.T, m *pretend.Machine) {
			withOrigin("up", props{"repository": "up"}, nil)(t, m)
			must(t, errors.Join(m.Remove("d/f"), m.Remove("d/.git/index")))
		}},
	{about: "export", pretend: plainOrigin, setup: gitOrigin, name: "d", props: props{"action": "export", "repository": "up"}, check: `is "$(ls -A d)" f`},
	{about: "user", needsRoot: true, setup: gitOrigin, rootSetup: `chown -R 65534 up`, name: "d", props: props{"repository": "up", "user": nobody},
		check: `is "$(find d ! -uid 65534)" ""; is $(cat d/f) 2`,
		pretend: func(t *testing.T, m *pretend.Machine) {
			plainOrigin(t, m)
			for _, path := range []string{"up", "up/.git", "up/f"} {
				setOwnerAndMode(t, m, path, 65534, 0, 0)
			}
		}},
}}
