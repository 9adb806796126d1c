package builtin

func init() { addCases(gitCases) }

// gitOrigin makes the repository "up": the annotated tag v1 has f = 1, and main has f = 2.
const gitOrigin = `g() { git -c user.name=t -c user.email=t@example.com "$@"; }
g init -qb main up; echo 1 > up/f; g -C up add f; g -C up commit -qm 1; g -C up tag -am 1 v1; echo 2 > up/f; g -C up commit -qam 2; `

var gitCases = map[string][]conformance{"git": {
	{about: "clone", setup: gitOrigin, name: "d", props: props{"repository": "up"}, check: `is "$(cat d/f) $(git -C d rev-parse --abbrev-ref @{u})" "2 origin/main"`},
	{about: "annotated tag, shallow", setup: gitOrigin + `mkdir d`, name: "d", props: props{"repo": "up", "revision": "v1", "depth": int64(1)},
		check: `is "$(cat d/f) $(git -C d describe)" "1 v1"; test -f d/.git/shallow`},
	{about: "back to a tag", setup: gitOrigin + `g clone -q up d; echo mine > d/f; touch d/new`, name: "d",
		props: props{"repository": "up", "reference": "v1", "checkout_branch": "deploy"}, check: `is "$(cat d/f d/new) $(git -C d branch --show-current)" "1 deploy"`},
	{about: "changed remote", setup: gitOrigin + `g clone -q up d; mv up moved; echo mine > d/f`, name: "d",
		props: props{"repository": "moved", "additional_remotes": props{"other": "/srv/other"}},
		check: `git -C d fetch -q; is "$(cat d/f) $(git -C d remote get-url other)" "mine /srv/other"`},
	{about: "after a killed clone", setup: gitOrigin + `g init -q d`, name: "d", props: props{"action": "checkout", "repository": "up", "branch": "main"}, check: `is $(cat d/f) 2`},
	{about: "no files", setup: gitOrigin, name: "d", props: props{"repository": "up", "enable_checkout": false}, check: `is $(ls -A d) .git`},
	{about: "files after all", setup: gitOrigin + `g clone -qn up d`, name: "d", props: props{"repository": "up"}, check: `is $(cat d/f) 2`},
	{about: "export", setup: gitOrigin, name: "d", props: props{"action": "export", "repository": "up"}, check: `is "$(ls -A d)" f`},
	{about: "user", needsRoot: true, setup: gitOrigin, rootSetup: `chown -R 65534 up`, name: "d", props: props{"repository": "up", "user": nobody},
		check: `is "$(find d ! -uid 65534)" ""; is $(cat d/f) 2`},
}}
