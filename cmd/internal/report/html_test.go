package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/agent/fleet"
	"agentd/converger/event"
	"agentd/state"
)

// pageOf makes the page of half-hourly runs, of which results says what each did.
func pageOf(t *testing.T, runs int, results func(run *event.RunFinished) []*state.Explained) string {
	t.Helper()
	stored := map[uint64][]*state.Explained{}
	p := Period{Now: time.Date(2026, 12, 25, 12, 0, 0, 0, time.Local), Recorded: runs, HasResults: map[uint64]bool{}}
	p.Results = func(run uint64) ([]*state.Explained, error) { return stored[run], nil }
	for i := range runs {
		run := &event.RunFinished{
			Run: uint64(runs - i), Status: event.Success, Total: 148, Seconds: 0.4, Node: "web1", RunList: []string{"role[web]"},
			Time: p.Now.Add(time.Duration(-i) * 30 * time.Minute),
		}
		stored[run.Run] = results(run)
		for _, r := range stored[run.Run] {
			switch p.HasResults[run.Run] = true; r.Outcome {
			case event.Changed:
				run.Changed++
			case event.Failed:
				run.Failed, run.Status = run.Failed+1, event.Failure
			}
		}
		p.Runs = append(p.Runs, run)
	}
	page, err := HTML(p)
	check(t, err)
	return string(page)
}

func edit(name, diff string, cause event.Cause) *state.Explained {
	return &state.Explained{Notifiers: []*state.Explained{nil}, Result: &event.Result{
		Resource: name, Action: "create", Outcome: event.Changed, DeclaredAt: "cookbooks/web/recipes/default.tengo:14",
		Changes: []event.Change{{Property: "content", Diff: diff}}, Causes: []event.Cause{cause},
	}}
}

func breakdown(name string, outcome event.Outcome, output string) *state.Explained {
	return &state.Explained{Result: &event.Result{
		Resource: name, Action: "run", Outcome: outcome, DeclaredAt: "cookbooks/web/recipes/app.tengo:31",
		Error: "the command exited with status 1", Output: output, Seconds: 4.2,
	}}
}

const longCommit = "1a2b3c45d6e7f8091a2b3c45d6e7f8091a2b3c45"

func webHost(run *event.RunFinished) []*state.Explained {
	run.Slowest = []event.Timing{{Resource: "package[nginx]", Action: "install", Seconds: 0.2 + float64(run.Run%3)/10}}
	switch run.Run {
	case 58:
		conf := edit("template[/etc/nginx/conf.d/shop.conf]", "@@ -1,2 +1,2 @@\n server {\n-  listen 80;\n+  listen 8080;\n",
			event.Cause{Kind: event.CauseAttribute, Name: "nginx.sites.shop.port", From: []byte("80"), To: []byte("8080"), At: "roles/web.json:9"})
		conf.Notifies = []string{"reload service[nginx] delayed"}
		reload := edit("service[nginx]", "", event.Cause{Kind: event.CauseNotification, Name: conf.Resource})
		reload.Action, reload.Changes, reload.Notifiers[0] = "reload", nil, conf
		return []*state.Explained{conf, reload}
	case 41:
		run.Error = "execute[migrate] failed"
		run.By = &event.Operator{User: "ana", Machine: "laptop", Commit: longCommit}
		run.Slowest = append(run.Slowest, event.Timing{Resource: "execute[migrate]", Action: "run", Seconds: 4.2})
		return []*state.Explained{breakdown("execute[migrate]", event.Failed, "applying 0042_orders\nconnection refused\n")}
	case 20:
		return []*state.Explained{
			edit("file[/etc/motd]", "@@ -1 +1 @@\n-back soon\n+welcome\n", event.Cause{Kind: event.CauseDrift}),
			edit("file[/etc/issue]", "@@ -0,0 +1 @@\n+port 808\n", event.Cause{Kind: event.CauseNew}),
		}
	case 7:
		run.PublishedBy = &event.Operator{User: "ben", Machine: "ci", Commit: "fedcba9876543210"}
	case 10:
		run.RollbackOf = 9
	case 4, 5:
		run.RunList = []string{"recipe[backup]"}
	}
	return nil
}

// largeFleet has one error with 1,000 outputs, 2,000 errors of one node each, and 150 causes that reached 400 nodes.
func largeFleet() string {
	f := Fleet{Failures: map[string]*event.Result{}}
	for i := range 3000 {
		n := &fleet.Node{Name: fmt.Sprintf("web%d.%s.example.com", i, strings.Repeat("x", 40)), Status: fleet.Status{Health: fleet.Failed, Reason: fmt.Sprint("error ", max(i, 999))}}
		f.Nodes, f.Failures[n.Name] = append(f.Nodes, n), breakdown("execute[x]", event.Failed, fmt.Sprint("process ", i)).Result
	}
	for cause := range 150 {
		result := edit("file[/a]", "", event.Cause{Kind: event.CauseSource, Name: fmt.Sprint(cause)}).Result
		for _, n := range f.Nodes[:400] {
			f.Changes = append(f.Changes, fleet.Change{Node: n.Name, Result: result})
		}
	}
	return string(FleetHTML(f))
}

func TestPageIsBoundedAndSaysSo(t *testing.T) {
	small := edit("file[/a]", "+x\n", event.Cause{Kind: event.CauseNew})
	large := edit("file[/a]", strings.Repeat("+"+strings.Repeat("x", 60)+"\n", 1000), event.Cause{Kind: event.CauseNew})
	each := func(results ...*state.Explained) func(*event.RunFinished) []*state.Explained {
		return func(*event.RunFinished) []*state.Explained { return results }
	}
	for name, c := range map[string]struct {
		page string
		want []string
	}{
		"no runs":      {pageOf(t, 0, nil), []string{"No run is recorded"}},
		"quiet year":   {pageOf(t, 17000, each()), []string{"17,000 runs changed nothing (1 to 17000)", "A bar is 237 runs"}},
		"quiet decade": {pageOf(t, 25000, each()), []string{"leaves out the oldest 5,000 runs"}},
		"busy year":    {pageOf(t, 17000, each(small)), []string{"leaves out the oldest 16,700 runs"}},
		"large run": {
			pageOf(t, 1, each(append(slices.Repeat([]*state.Explained{small}, 10000), breakdown("execute[last]", event.Failed, ""))...)),
			[]string{"Left out: 9,801 more results", "execute[last]"},
		},
		"large diffs": {pageOf(t, 50, each(slices.Repeat([]*state.Explained{large}, 50)...)), []string{"800 lines left out", "Left out: this run's results"}},
		"large fleet": {largeFleet(), []string{"Left out: 1,901 rarer errors", "Left out: 2,000 failed", "more, which are left out", "990 outputs"}},
		"long output": {
			pageOf(t, 1, each(breakdown("execute[x]", event.Ignored, strings.Repeat("é", 1500)+strings.Repeat("\n", 999)+"last words"))),
			[]string{"failed (ignored)", "é… (500 characters left out)", "last words"},
		},
	} {
		if len(c.page) > 3<<20 {
			t.Errorf("%s: the page has %d bytes", name, len(c.page))
		}
		for _, want := range c.want {
			if !strings.Contains(c.page, want) {
				t.Errorf("%s: the page lacks %q", name, want)
			}
		}
	}
}
