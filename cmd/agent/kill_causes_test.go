package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

var (
	causeKills  = flag.Int("cause-kills", 15, "how many runs TestCausesAndPruningAfterKills kills")
	killedAgent = flag.String("killed-agent", "", "another build of agent for TestCausesAndPruningAfterKills to try")
)

// thing is one resource of a generated recipe, and what the test has seen happen to it. Its whole state is one
// number, which it gets from the attribute of its name.
type thing struct {
	kind, name string
	// want is the attribute. settled is what it was in the run list's last whole run, and written what the agent last
	// left on the host. found is what is there. Each is empty for nothing.
	want, settled, written, found string
	// author is the run that left what is found, or zero if the test did. byOther means that it was killed, or had
	// the other run list.
	author  uint64
	byOther bool
	// isMade means that the agent created the path.
	isMade bool
	// isUnconfirmed means that to create it was a killed run's last change, which only the path itself can show. If it
	// is edited before the next run has looked, the agent cannot know who made it, and it mayStay.
	isUnconfirmed, mayStay bool
}

func (x *thing) path() string {
	if x.kind == "line" {
		return "conf"
	}
	return "t/" + x.name
}

func (x *thing) declaration(value string) string {
	return fmt.Sprintf(map[string]string{
		"file":        `file(%q, {content: %s, mode: "0644"})`,
		"in place":    `file(%q, {content: %s, atomic_update: false})`,
		"transaction": `transaction(%[1]q, {verify: "true"}, func() { file(%[1]q, {content: %s}) })`,
		"folder":      `directory(%q, {mode: "07" + %s})`,
		"link":        `link(%q, {to: %s})`,
		"line":        `line("` + x.name + `", {path: %q, pattern: "^` + x.name + `=", line: "` + x.name + `=" + %s})`,
	}[x.kind], x.path(), value) + "\n"
}

// killTally counts what went wrong, or might have, over all sites.
type killTally struct {
	kills, answers, named, perhaps, wrong, paths, wronglyLeft, wronglyPruned int
	// window follows the length of a run, whatever the machine's speed.
	window time.Duration
}

// killSite learns who changed what only by looking at the host after each step.
type killSite struct {
	site
	*rand.Rand
	*killTally
	things  []*thing
	lastRun uint64
}

func (s *killSite) look(x *thing) string {
	info, err := os.Lstat(s.path(x.path()))
	switch {
	case err != nil:
		return ""
	case x.kind == "folder":
		return fmt.Sprintf("%02o", info.Mode().Perm()&0o77)
	case x.kind == "link":
		target, err := os.Readlink(s.path(x.path()))
		s.check(err)
		return target
	case x.kind == "line":
		_, rest, _ := strings.Cut(s.read("conf"), x.name+"=")
		return rest[:min(2, len(rest))]
	}
	return cmp.Or(s.read(x.path()), "empty")
}

// meddle sets a value that no recipe asks for.
func (s *killSite) meddle(x *thing) {
	value, path := "7"+strconv.Itoa(s.IntN(8)), s.path(x.path())
	switch {
	case value == x.found:
		return
	case x.kind == "line":
		s.write("conf", strings.Replace(s.read("conf"), x.name+"="+x.found+"\n", "", 1)+x.name+"="+value+"\n")
	case x.kind == "folder":
		mode, err := strconv.ParseUint("7"+value, 8, 32)
		s.check(cmp.Or(err, os.MkdirAll(path, 0o700), os.Chmod(path, os.FileMode(mode))))
	case x.kind == "link":
		s.check(cmp.Or(os.RemoveAll(path), os.Symlink(value, path)))
	default:
		s.write(x.path(), value)
	}
	x.found, x.author, x.byOther, x.mayStay = value, 0, false, x.mayStay || x.isUnconfirmed
}

// editInputs goes to new values, and back to old ones.
func (s *killSite) editInputs() {
	values, share := map[string]string{}, s.IntN(4)
	for _, x := range s.things {
		if x.want == "" || s.IntN(3) < share {
			x.want = cmp.Or([]string{x.settled, "", ""}[s.IntN(3)], strconv.Itoa(10*(1+s.IntN(4))+1))
		}
		values[x.name] = x.want
	}
	text, err := json.Marshal(values)
	s.check(err)
	s.write("node.json", string(text))
}

// run returns the number of the run, or zero if it was killed before it had one.
func (s *killSite) run(killAfter time.Duration, args ...string) (number uint64, results []*state.Explained, killed bool) {
	ctx, kill := context.WithTimeout(s.Context(), killAfter)
	defer kill()
	cmd := s.command(ctx, append([]string{"run", "--once", "-j", "node.json"}, args...)...)
	cmd.Path = cmp.Or(*killedAgent, cmd.Path)
	output, err := cmd.CombinedOutput()
	if err != nil && ctx.Err() == nil {
		s.Fatalf("%v:\n%s", err, output)
	}
	run, results, err := state.Open(s.path("state"), nil).Run(s.lastRun + 1)
	if s.check(err); run == nil {
		return 0, nil, true
	}
	s.lastRun++
	return run.Run, results, run.Status != event.Success
}

// note ascribes what has changed on the host to a run.
func (s *killSite) note(run uint64, isOther bool) {
	var lastMade *thing
	for _, x := range s.things {
		if now := s.look(x); now != x.found {
			if lastMade = nil; x.found == "" {
				lastMade = x
			}
			x.isMade = now != "" && (x.isMade || x.found == "")
			x.found, x.written, x.author, x.byOther = now, now, run, isOther
		}
		if !isOther {
			x.settled, x.written, x.author, x.byOther, x.isUnconfirmed = x.want, x.want, run, false, false
		}
	}
	if lastMade != nil && isOther {
		lastMade.isUnconfirmed = true
	}
}

func (s *killSite) kill() {
	run, _, killed := s.run(time.Duration((0.2+0.8*s.Float64())*float64(s.window)), "r.tengo")
	if _, err := os.Stat(s.path("state/transaction")); err == nil {
		// The files of a half-done transaction are not the run's work until the next one has left them in place.
		s.run(time.Minute, "nothing.tengo")
	}
	s.note(run, killed)
	switch {
	case !killed:
		s.window -= s.window / 5
	case run == 0:
		s.window += s.window / 5
	default:
		s.kills, s.window = s.kills+1, s.window+s.window/20
	}
}

func (s *killSite) converge() {
	run, results, _ := s.run(time.Minute, "r.tengo")
	for _, x := range s.things {
		i := slices.IndexFunc(results, func(r *state.Explained) bool {
			return !strings.HasPrefix(r.Resource, "transaction") && strings.HasSuffix(r.Resource, x.name+"]")
		})
		if i < 0 {
			continue
		}
		s.answers++
		if fault := s.judge(x, results[i].Causes); fault != "" {
			s.wrong++
			causes, _ := json.Marshal(results[i].Causes)
			s.Errorf("run %d: %s\n%+v\n%s", run, fault, *x, causes)
		}
	}
	s.note(run, false)
}

// judge says what is wrong with the causes of a change, if anything.
func (s *killSite) judge(x *thing, causes []event.Cause) string {
	var isNew, edit, foreign, named, perhaps bool
	for _, c := range causes {
		switch {
		case c.Kind == event.CauseNew && x.settled == "":
			isNew = true
		case c.Kind == event.CauseAttribute && c.Name == x.name && x.want != x.settled:
			edit = true
		case c.Kind != event.CauseDrift && c.Kind != event.CauseOtherRun:
			return "a false cause"
		case c.Writer == nil && x.author == 0:
			foreign = true
		case c.Writer != nil && c.Writer.Run == x.author:
			named = true
		case c.Writer != nil && c.Certain != nil:
			perhaps = true
		default:
			return "it blames the wrong author"
		}
	}
	if named {
		s.named++
	} else if perhaps && !foreign {
		s.perhaps++
	}
	switch {
	case isNew:
	case x.author == 0 && !foreign && !perhaps:
		return "it misses the foreign edit"
	case x.byOther && x.found != x.settled && !named:
		return "it misses the run that wrote it"
	case x.settled != "" && x.want != x.settled && x.want != x.written && !edit:
		return "it misses the attribute"
	case len(causes) == 0:
		return "it has no cause"
	}
	return ""
}

func (s *killSite) prune() {
	s.write("r.tengo", `log("nothing")`)
	s.run(time.Minute, "r.tengo", "--prune")
	for _, x := range s.things {
		if x.kind == "line" || x.found == "" {
			continue
		}
		s.paths++
		// What a kill has torn cannot be told from someone else's edit.
		isTorn := x.found == "empty" || x.kind == "folder" && x.found[1] == '0'
		switch isOurs, isGone := x.isMade && x.author != 0, s.look(x) == ""; {
		case isOurs && !isGone && !isTorn && !x.mayStay:
			s.wronglyLeft++
			s.Errorf("not pruned: %+v", *x)
		case !isOurs && isGone:
			s.wronglyPruned++
			s.Errorf("pruned: %+v", *x)
		}
	}
}

func (s *killSite) play() {
	var recipe, other strings.Builder
	s.write("conf", "")
	s.write("nothing.tengo", `log("nothing")`)
	s.check(os.Mkdir(s.path("t"), 0o755))
	kinds := []string{"file", "file", "file", "in place", "folder", "folder", "link", "link", "line", "line", "transaction"}
	for i := range 16 {
		x := &thing{kind: kinds[s.IntN(len(kinds))], name: fmt.Sprintf("n%02d", i)}
		s.things = append(s.things, x)
		recipe.WriteString(x.declaration("node." + x.name))
		if s.IntN(2) == 0 {
			other.WriteString(x.declaration(`"55"`))
		}
		if s.IntN(6) == 0 {
			s.meddle(x)
		}
	}
	s.write("r.tengo", recipe.String())
	s.write("other.tengo", other.String())
	hasOther := s.IntN(4) == 0
	for range 2 + s.IntN(8) {
		s.editInputs()
		switch step := s.IntN(6); {
		case step < 3:
			s.kill()
		case step == 3 && hasOther && s.things[0].settled != "":
			run, _, _ := s.run(time.Minute, "other.tengo")
			s.note(run, true)
		default:
			s.converge()
		}
		for range s.IntN(3) {
			s.meddle(s.things[s.IntN(len(s.things))])
		}
	}
	if hasOther || s.IntN(2) == 0 {
		s.editInputs()
		s.converge()
	}
	if !hasOther {
		s.prune()
	}
}

func TestCausesAndPruningAfterKills(t *testing.T) {
	t.Parallel()
	tally := &killTally{window: 40 * time.Millisecond}
	for seed := uint64(0); tally.kills < *causeKills || tally.named == 0 && seed < 50; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			(&killSite{site: newSite(t), Rand: rand.New(rand.NewPCG(seed, 0)), killTally: tally}).play()
		})
	}
	t.Logf("%d kills; of %d answers, %d are wrong, %d name another run and %d say perhaps of a foreign edit; of %d paths, %d were wrongly left and %d wrongly pruned",
		tally.kills, tally.answers, tally.wrong, tally.named, tally.perhaps, tally.paths, tally.wronglyLeft, tally.wronglyPruned)
	if tally.named == 0 {
		t.Error("the kills missed what they are for")
	}
}
