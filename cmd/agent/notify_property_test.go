package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

var notifySeeds = flag.Uint64("notify-seeds", 5, "how many random recipes the property of notifications is tried on")

// Whatever fails, is killed, rolled back or pruned, and whatever the resources are called, each
// handler comes to see each change that it was to hear of. After that, none runs again.
func TestEveryChangeIsFollowedByItsHandler(t *testing.T) {
	t.Parallel()
	for seed := range *notifySeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := &handlerHistory{
				site: newSite(t), modelRecipe: newModelRecipe(rand.New(rand.NewPCG(seed, 0))),
				onDisk: map[*modelResource]string{}, awaited: map[sight]string{},
			}
			h.write("cookbooks/app/resources/group.tengo", groupType)
			h.check(os.Mkdir(h.path("files"), 0o755))
			h.write("seen", "")
			h.converge()
			for range 2 + h.IntN(4) {
				h.misadventure()
			}
			h.settle()
		})
	}
}

// sight is a handler's look at a file.
type sight struct{ handler, file *modelResource }

type handlerHistory struct {
	site
	*modelRecipe
	runs   int
	onDisk map[*modelResource]string
	// awaited holds the content that each handler has yet to see. "" means that the file is gone.
	awaited map[sight]string
	// undoing is set if a rollback has run since the files were last looked at; pruning, once a file
	// is no longer declared.
	undoing, pruning bool
}

// misadventure is one run, prune or rollback. Most meet a failure or a kill.
func (h *handlerHistory) misadventure() {
	places := h.ofKind("trap", "handler", "transaction")
	trap := fmt.Sprint([]string{"fail-", "kill-", "none-"}[h.IntN(5)/2], places[h.IntN(len(places))].number)
	h.write(trap, "")
	h.Log("with ", trap)
	defer func() { h.check(os.Remove(h.path(trap))) }()
	switch files, choice := h.ofKind("file"), h.IntN(6); {
	case choice < 2 && h.runs > 1:
		h.undoing = true
		rollback := []string{"rollback", fmt.Sprint(max(2, h.runs-h.IntN(2))), "--force"}
		if h.step(rollback...); h.IntN(2) == 0 {
			h.check(os.Rename(h.path(trap), h.path("none-")))
			trap, h.undoing = "none-", true
			h.step(rollback...)
		}
		h.keepWhatIsOnDisk()
	case choice == 2:
		for range 2 {
			file := files[h.IntN(len(files))]
			file.undeclared, h.pruning = true, true
		}
		h.converge()
	default:
		for _, file := range files {
			if h.IntN(2) == 0 {
				file.version = h.runs
			}
		}
		if h.converge(); h.IntN(2) == 0 {
			h.keepWhatIsOnDisk()
		}
	}
}

// keepWhatIsOnDisk edits the recipe so that no later change makes up for a lost notification.
func (h *handlerHistory) keepWhatIsOnDisk() {
	for file, content := range h.onDisk {
		if content != "" {
			_, err := fmt.Sscanf(content, "%d=%d", new(int), &file.version)
			h.check(err)
		}
	}
}

func (h *handlerHistory) converge() (output string, code int) {
	h.write("cookbooks/app/recipes/default.tengo", h.root.body())
	return h.step("run", "--once", "-o", "app", fmt.Sprint("--prune=", h.pruning))
}

func (h *handlerHistory) step(args ...string) (output string, code int) {
	output, code = h.try(args...)
	h.Logf("agent %s: exit code %d\n%s", strings.Join(args, " "), code, output)
	_, err := fmt.Sscan(h.read("state/last-run"), &h.runs)
	h.check(err)
	// The files of a killed transaction are about to go back.
	if _, err := os.Stat(h.path("state/transaction")); err != nil {
		h.compare(strings.Split(h.read("seen"), "\n"))
		h.write("seen", "")
		h.undoing = false
	}
	return output, code
}

// compare finds the files that have changed, and ticks off what the handlers saw. Each line of seen is
// a handler's number and the content of all files.
func (h *handlerHistory) compare(seen []string) {
	ran := func(handler *modelResource, saw func(line string) bool) bool {
		return slices.ContainsFunc(seen, func(line string) bool {
			return strings.HasPrefix(line+" ", fmt.Sprint(handler.number, " ")) && saw(line+" ")
		})
	}
	for _, file := range h.ofKind("file") {
		text, _ := os.ReadFile(h.path(file.name))
		content := strings.TrimSpace(string(text))
		for _, l := range h.links {
			switch {
			case l.source != file && !file.isInside(l.source):
			case file.undeclared && content != "":
				// Nothing can subscribe to what is not declared, until it is pruned.
				delete(h.awaited, sight{l.handler, file})
			case content == h.onDisk[file]:
			case l.timing != "before":
				h.awaited[sight{l.handler, file}] = content
			case h.undoing:
			case file.undeclared:
				if l.handler.owner == h.root && l.source == file && !ran(l.handler, func(line string) bool { return strings.Contains(line, " "+h.onDisk[file]+" ") }) {
					h.Errorf("%q did not run before %q was pruned", l.handler.id(), file.id())
				}
			case !ran(l.handler, func(line string) bool { return !strings.Contains(line, " "+content+" ") }):
				h.Errorf("%q did not run before %q changed", l.handler.id(), file.id())
			}
		}
		h.onDisk[file] = content
	}
	for s, content := range h.awaited {
		if ran(s.handler, func(line string) bool {
			return content != "" && strings.Contains(line, " "+content+" ") || content == "" && !strings.Contains(line, fmt.Sprint(" ", s.file.number, "="))
		}) {
			delete(h.awaited, s)
		}
	}
}

// settle allows two good runs, since a handler inside a custom resource may have to wait for the second.
func (h *handlerHistory) settle() {
	for range 2 {
		if _, code := h.converge(); code != 0 {
			h.Fatal("a run without a trap failed")
		}
	}
	for s, content := range h.awaited {
		h.Errorf("%q never saw %q become %q", s.handler.id(), s.file.id(), content)
	}
	if output, _ := h.converge(); !strings.Contains(output, " 0 of ") || strings.Contains(output, "still owed") {
		h.Error("the last run was not quiet")
	}
	// The changes of a resource that is no longer declared stay pending, in case it returns.
	if _, err := os.Stat(h.path("state/pending-changes")); err == nil && !h.pruning {
		h.Error("changes are still pending:\n", h.read("state/pending-changes"))
	}
	h.Log(h.root.body())
}
