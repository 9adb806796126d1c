package versions

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each script starts in an empty git repository, beside a file called outside. It may call commit.
const preamble = `set -e; echo private >outside; git init -q repo; cd repo
commit() { git add -A; git commit -qm edit; }
`

const unreadable = "(unreadable)"

type files = map[string]string

var pairCases = map[string]struct {
	script, repo, from, to string
	// older and newer are all that the copies hold, besides git's dot files.
	older, newer     files
	warning, failure string
}{
	"edits, untracked and deleted files": {
		script: `echo 1 >a; echo 1 >gone; commit; echo 2 >a; rm gone; echo 3 >new; mkdir empty`,
		older:  files{"a": "1", "gone": "1"}, newer: files{"a": "2", "new": "3"},
	},
	"two refs": {
		script: `echo 1 >a; commit; git tag -am one v1; echo 2 >a; commit; echo 3 >a`, from: "v1", to: ":/edit",
		older: files{"a": "1"}, newer: files{"a": "2"},
	},
	"no commit yet": {script: `echo 1 >a`, newer: files{"a": "1"}},
	"a subfolder": {
		script: `mkdir -p 'in/[x]'; echo 1 >'in/[x]/a'; echo 1 >in/x; ln -s ../x 'in/[x]/up'; commit; echo 2 >'in/[x]/a'`, repo: "repo/in/[x]",
		older: files{"a": "1", "up": unreadable}, newer: files{"a": "2", "up": unreadable}, warning: "up: it is a link that leads out",
	},
	"a new subfolder":      {script: `echo 1 >a; commit; mkdir in; echo 2 >in/a`, repo: "repo/in", newer: files{"a": "2"}},
	"an ignored subfolder": {script: `echo in >.gitignore; commit; mkdir -p in/side; echo 2 >in/side/a`, repo: "repo/in/side", failure: "git ignores"},
	"a worktree": {
		script: `echo 1 >a; commit; git worktree add -q ../other; cd ../other; echo 2 >a; commit; echo 3 >a`, repo: "other",
		older: files{"a": "2"}, newer: files{"a": "3"},
	},
	"SHA-256":    {script: `rm -r .git; git init -q --object-format=sha256; echo 1 >a; commit`, older: files{"a": "1"}, newer: files{"a": "1"}},
	"not in git": {script: `rm -r .git`, failure: "run `git init`"},
	"a shallow clone": {
		script: `echo 1 >a; commit; echo 2 >a; commit; git clone -q --depth 1 file://$PWD ../ci`, repo: "ci", from: "HEAD~1", failure: "fetch-depth: 0",
	},
	"a partial clone": {
		script: `echo 1 >a; commit; echo 2 >a; commit; git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../ci`,
		repo:   "ci", from: "HEAD~1", failure: "partial clone",
	},
	"a ref like an option": {script: `echo 1 >a; commit`, from: "--output=ran", failure: "is not a ref"},
	"a range":              {script: `echo 1 >a; commit`, to: "HEAD..HEAD", failure: "--to: git has no commit"},
	"a ref of a file":      {script: `echo 1 >a; commit`, from: "HEAD:a", failure: "--from: git has no commit"},
	"ignored files": {
		script: `printf 'facts\n.env\n*.txt\n' >.gitignore; commit; mkdir facts secrets; echo 1 >facts/n.json; echo 2 >.env; echo 3 >secrets/db.txt`,
		older:  files{"facts/n.json": "1"}, newer: files{"facts/n.json": "1"},
	},
	"export attributes": {
		script: `printf 'a export-ignore\nb export-subst\n' >.gitattributes; echo 1 >a; echo '$Format:%H$' >b; commit`,
		older:  files{"a": "1", "b": "$Format:%H$"}, newer: files{"a": "1", "b": "$Format:%H$"},
	},
	"line ends": {
		script: `echo '* text eol=crlf' >.gitattributes; mkdir in; cd in; echo 1 >a; echo 1 >b; echo 1 >c; commit; rm a; git checkout -q a; printf '2\r\n' >c`,
		repo:   "repo/in", older: files{"a": "1\r", "b": "1", "c": "1\r"}, newer: files{"a": "1\r", "b": "1", "c": "2\r"},
	},
	"submodules": {
		script: `git init -q ../book; (cd ../book; echo junk >.gitignore; echo 1 >a; commit); git -c protocol.file.allow=always submodule -q add ../book lib/book; commit
			cd lib/book; echo 2 >a; commit; echo 3 >junk`,
		older: files{"lib/book/a": "1"}, newer: files{"lib/book/a": "2"},
	},
	"a removed submodule": {
		script: `git init -q ../book; (cd ../book; echo 1 >a; commit); git -c protocol.file.allow=always submodule -q add ../book lib/book; commit; git rm -q lib/book`,
		older:  files{"lib/book/a": "1"},
	},
	"a submodule that is not checked out": {
		script: `git init -q book; (cd book; echo 1 >a; commit); commit; mv book ..; ln -s ../book book`, failure: "git submodule update --init",
	},
	"LFS": {
		script: `sum() { echo $1 | sha256sum | cut -c1-64; }
			for n in 1 2; do printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 2\n' $(sum $n) >f$n; done; commit
			echo 1 >f1; at=.git/lfs/objects/$(sum 2 | cut -c1-2)/$(sum 2 | cut -c3-4); mkdir -p $at; echo 2 >$at/$(sum 2)`,
		older: files{"f1": "1", "f2": "2"}, newer: files{"f1": "1", "f2": "2"},
	},
	"links inside": {
		script: `mkdir d; echo 1 >d/a; ln -s d/../d/a near; ln -s $PWD/d/a whole; commit; echo 2 >d/a`,
		older:  files{"d/a": "1", "near": "1", "whole": "1"}, newer: files{"d/a": "2", "near": "2", "whole": "2"},
	},
	"links out": {
		script: `ln -s ../outside a; ln -s $PWD/../outside b; ln -s .git/config c; mkdir x; ln -s .. x/up; ln -s x/up/../outside d; commit`,
		older:  files{"a": unreadable, "b": unreadable, "c": unreadable, "d": unreadable, "x/up": unreadable},
		newer:  files{"a": unreadable, "b": unreadable, "c": unreadable, "d": unreadable, "x/up": unreadable}, warning: "d: it is a link that leads out",
	},
	"a folder that became a link": {
		script: `mkdir d; echo 1 >d/outside; commit; rm -r d; ln -s .. d`, older: files{"d/outside": "1"}, newer: files{"d": unreadable}, warning: "d: it is a link",
	},
	"a commit with .. in a path": {
		script: `tree=$(printf '100644 blob %s\tran\n' $(git hash-object -w ../outside) | git mktree)
			git tag odd $(git commit-tree -m odd $(printf '40000 tree %s\t..\n' $tree | git mktree))`,
		from: "odd", failure: "invalid path",
	},
	"special and huge files": {
		script: `mkfifo pipe; truncate -s 100G huge`, newer: files{"pipe": unreadable, "huge": unreadable}, warning: "huge: it is larger than 64 MiB",
	},
	"state and keys": {
		script: `mkdir state; echo 1 >state/key; echo 1 >state/last-run; printf 'AGE-SECRET-KEY-1%058d\n' 0 >id`,
		newer:  files{"id": unreadable}, warning: "id: it is a key",
	},
	"git-crypt": {
		script: `mkdir in; echo 'in/*.key filter=git-crypt' >.gitattributes; cd in; printf '\0GITCRYPT\0x' >a.key; echo 1 >b; commit; echo plain | tee a.key >new.key`,
		repo:   "repo/in", older: files{"a.key": unreadable, "b": "1"}, newer: files{"a.key": unreadable, "new.key": unreadable, "b": "1"},
		warning: "new.key: it is encrypted in git",
	},
	"git-crypt in two commits": {
		script: `echo '*.key filter=git-crypt' >.gitattributes; mkdir -p cookbooks/a/files; echo 1 | tee bag.key >cookbooks/a/files/a.key; commit`, to: "HEAD",
		older: files{"bag.key": unreadable, "cookbooks/a/files/a.key": "1"}, newer: files{"bag.key": unreadable, "cookbooks/a/files/a.key": "1"},
		warning: "bag.key: it is encrypted in git",
	},
	"a commit that is too large": {
		script: `blob=$(head -c 1M /dev/zero | git hash-object -w --stdin)
			git tag large $(git commit-tree -m large $(seq 1025 | sed "s/^/100644 blob $blob\t/" | git mktree))`,
		from: "large", failure: "passes the 100,000 files or 1 GiB",
	},
	"a working tree that is too large": {script: `truncate -s 65M $(seq 17)`, failure: "1 GiB", warning: "larger than 64 MiB"},
	"hooks, filters and drivers": {
		script: `echo '* filter=x diff=x text' >.gitattributes; echo 1 >a; commit; echo 2 >a
			printf '#!/bin/sh\ntouch %s/ran\n' $PWD >.git/run; chmod +x .git/run; mkdir -p .git/hooks
			for hook in post-checkout post-index-change reference-transaction; do cp .git/run .git/hooks/$hook; done
			for key in filter.x.clean filter.x.smudge filter.x.process diff.x.textconv diff.external core.fsmonitor core.pager; do
				git config $key $PWD/.git/run; git config --global $key $PWD/.git/run
			done`,
		older: files{"a": "1"}, newer: files{"a": "2"},
	},
	"a subfolder that looks like a bare repository": {
		script: `mkdir -p in/objects in/refs; echo 'ref: refs/heads/x' >in/HEAD; echo '[' >in/config; commit`, repo: "repo/in",
		older: files{"HEAD": "ref: refs/heads/x", "config": "["}, newer: files{"HEAD": "ref: refs/heads/x", "config": "["},
	},
}

func TestOfGit(t *testing.T) {
	for name, c := range pairCases {
		t.Run(name, func(t *testing.T) {
			work, scratch := t.TempDir(), t.TempDir()
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				t.Setenv("GIT_"+role+"_NAME", "t")
				t.Setenv("GIT_"+role+"_EMAIL", "t@example.com")
			}
			t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(work, "config"))
			t.Setenv("TMPDIR", scratch)
			setup := exec.Command("sh", "-c", preamble+c.script)
			setup.Dir = work
			if output, err := setup.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			if c.repo == "" {
				c.repo = "repo"
			}
			before, warnings := stamps(t, work), ""
			pair, err := OfGit(t.Context(), filepath.Join(work, c.repo), c.from, c.to, nil, func(text string) { warnings += text + "\n" })
			if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Fatalf("got the error %v, want %q", err, c.failure)
			} else if err == nil {
				if older, newer := contents(t, pair.From), contents(t, pair.To); !maps.Equal(older, c.older) || !maps.Equal(newer, c.newer) {
					t.Errorf("got %q and %q, want %q and %q", older, newer, c.older, c.newer)
				}
				_ = pair.Close()
			}
			if (warnings != "") != (c.warning != "") || !strings.Contains(warnings, c.warning) {
				t.Errorf("got the warnings %q, want %q", warnings, c.warning)
			}
			if left, _ := os.ReadDir(scratch); len(left) > 0 || !maps.Equal(before, stamps(t, work)) {
				t.Errorf("something was written, run or left behind; the temporary folder has %v", left)
			}
		})
	}
}

func TestBudgetEndsAtItsLimits(t *testing.T) {
	for _, b := range []budget{{files: 100_000 - 1}, {size: 1<<30 - 1}} {
		if last, next := b.add("last", 1), b.add("next", 1); last != nil || next == nil {
			t.Errorf("the last file that fits gives %v, and the next %v", last, next)
		}
	}
}

func contents(t *testing.T, folder string) files {
	found := files{}
	walk(t, folder, func(path string, info fs.FileInfo) {
		if name := strings.TrimPrefix(path, folder+"/"); !info.IsDir() && !strings.HasPrefix(info.Name(), ".git") {
			found[name] = unreadable
			if content, err := os.ReadFile(path); err == nil {
				found[name] = strings.TrimSuffix(string(content), "\n")
			}
		}
	})
	return found
}

func stamps(t *testing.T, folder string) map[string]int64 {
	found := map[string]int64{}
	walk(t, folder, func(path string, info fs.FileInfo) { found[path] = info.ModTime().UnixNano() })
	return found
}

func walk(t *testing.T, folder string, visit func(string, fs.FileInfo)) {
	err := filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
