package report

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentd/agent/fleet"
	"agentd/converger/event"
	"agentd/state"
)

const (
	hostileMarkup = `</pre></title></script><script>alert(1)</script><img src=x onerror=alert(2)>"'&amp;<!--{{.}}`
	fitsTheScreen = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`
	matchCount    = `document.getElementById("matches").textContent`
	everyResult   = "template[/etc/nginx/conf.d/shop.conf],service[nginx],execute[migrate],file[/etc/motd],file[/etc/issue]"
)

var (
	hostile        = hostileMarkup + "\u202e\x1b\xff" + strings.Repeat("w", 200)
	hostileCount   = fmt.Sprintf(`document.body.textContent.split(%s).length - 1`, strconv.Quote(hostileMarkup+`\u202e\x1b\xff`))
	visibleResults = visible("h3 code")
)

// visible is an expression for the texts of the elements that a reader can see.
func visible(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent.trim()).filter(Boolean)`, selector)
}

// search types a query in place of the last one.
func (b *browser) search(query string) {
	b.run(`document.getElementById("words").select()`)
	b.call("Input.insertText", object{"text": query})
}

func TestPagesInChromium(t *testing.T) {
	b := startBrowser(t)
	for _, part := range []struct {
		name string
		test func(*browser)
	}{{"filter", testFilter}, {"keys", testKeys}, {"print", testPrint}, {"focus", testFocus}, {"fleet", testFleetPage}, {"text", testTextStaysText}, {"no script", testNoScript}} {
		t.Run(part.name, func(t *testing.T) {
			b.t = t
			part.test(b)
		})
	}
}

func testFilter(b *browser) {
	b.screen(1200, 1900, "light")
	b.open(pageOf(b.t, 60, webHost))
	b.screenshot("light")
	b.expect(visibleResults, everyResult)
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(245, 246, 248)")
	b.expect(`document.querySelector(".cause .cause span").textContent`, "because nginx.sites.shop.port went 80 -> 8080")
	b.expect(visible("#run-20 summary .drift, article:has(.drift) code"), "drift,file[/etc/motd]")
	b.expect(visible(".by"), "by ana@laptop, commit 1a2b3c4,published by ben@ci, commit fedcba9")
	const nginx, run20 = "template[/etc/nginx/conf.d/shop.conf],service[nginx]", "file[/etc/motd],file[/etc/issue]"
	for _, c := range []struct{ query, results, count, remarks string }{
		{"LISTEN 8080", nginx, "1 of 60 runs, with 2 results.", ""},
		{"“listen 80”", nginx, "1 of 60 runs, with 2 results.", ""},
		{`"8080 listen"`, "", "Nothing matches.", ""},
		{"listen .*", "", "Nothing matches.", ""},
		{"808", "file[/etc/issue]", "1 of 60 runs, with 1 result.", "1 of 2 results shown"},
		{"run 20", run20, "1 of 60 runs, with 2 results.", ""},
		{"run 20 run 41", "execute[migrate]," + run20, "2 of 60 runs, with 3 results.", ""},
		{"run 20 motd", "file[/etc/motd]", "1 of 60 runs, with 1 result.", "1 of 2 results shown"},
		{"41", "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		// None of these is a part of another number, a month, a line number or a count.
		{"run 2", "", "1 of 60 runs, with 0 results.", "run 2 matches"},
		{"12", "", "1 of 60 runs, with 0 results.", "run 12 matches"},
		{"14", "", "1 of 60 runs, with 0 results.", "run 14 matches"},
		{"148", "", "Nothing matches.", ""},
		{"app.tengo:31", "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		// Run 36 is the first of that day.
		{"2026-12-25", nginx + ",execute[migrate]", "25 of 60 runs, with 3 results.", "5 of them match"},
		{"2026-12-24 16:00", run20, "1 of 60 runs, with 2 results.", ""},
		{"00:00", "", "1 of 60 runs, with 0 results.", "run 36 matches"},
		{"rollback of run 9", "", "1 of 60 runs, with 0 results.", ""},
		{"run 9", "", "1 of 60 runs, with 0 results.", "run 9 matches"},
		{"failed", "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		{"success", nginx + "," + run20, "59 of 60 runs, with 4 results.", ""},
		{"success refused", "", "Nothing matches.", ""},
		{"changed", nginx + "," + run20, "2 of 60 runs, with 4 results.", ""},
		{"recipe[backup]", "", "2 of 60 runs, with 0 results.", ""},
		{"role[web] refused", "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		{"drift", "file[/etc/motd]", "1 of 60 runs, with 1 result.", "1 of 2 results shown"},
		{"motd issue", "", "Nothing matches.", ""},
		{"ana@laptop", "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		{longCommit[:7], "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
		{"ben@ci fedcba9876543210", "", "1 of 60 runs, with 0 results.", ""},
		{longCommit, "execute[migrate]", "1 of 60 runs, with 1 result.", ""},
	} {
		b.search(c.query)
		b.expect(fmt.Sprintf(`[%q, %s, %s, %s].join(" | ")`, c.query, visibleResults, matchCount, visible(".shown")),
			strings.Join([]string{c.query, c.results, c.count, c.remarks}, " | "))
	}
}

func testKeys(b *browser) {
	b.open(pageOf(b.t, 60, webHost))
	b.run(`document.getElementById("run-41").open = false`)
	b.press("/", 191, "/")
	b.call("Input.insertText", object{"text": "refused"})
	b.expect(visibleResults, "execute[migrate]")
	b.press("Escape", 27, "")
	b.expect(visibleResults, strings.Replace(everyResult, "execute[migrate],", "", 1))
	b.press("Tab", 9, "")
	b.press("f", 70, "f")
	b.expect(visibleResults, "execute[migrate]")
	// A bar leads to its run, also when the filter hides that.
	b.run(`document.querySelector("svg a").focus()`)
	b.press("Enter", 13, "\r")
	b.expect(visible("#run-20 h3 code"), "file[/etc/motd],file[/etc/issue]")
}

func testPrint(b *browser) {
	b.open(pageOf(b.t, 60, webHost))
	b.search("drift")
	b.paper()
	b.run(`dispatchEvent(new Event("beforeprint"))`)
	b.expect(`document.querySelectorAll("details:not([open])").length`, "0")
	b.expect(visibleResults, everyResult)
	b.expect(visible(".calm")+".length", "9")
	b.expect(visible("#filter, .shown"), "")
	b.run(`dispatchEvent(new Event("afterprint"))`)
	b.screen(360, 640, "dark")
	b.expect(visibleResults, "file[/etc/motd]")
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(15, 19, 26)")
	b.expect(fitsTheScreen, "true")
	b.screenshot("phone")
}

func testFocus(b *browser) {
	b.screen(360, 640, "light")
	b.open(pageOf(b.t, 40, func(*event.RunFinished) []*state.Explained {
		return []*state.Explained{edit("file[/a]", strings.Repeat("+x\n", 300), event.Cause{Kind: event.CauseNew})}
	}))
	belowFilter := func(element string) string {
		return `(top => top >= document.getElementById("filter").getBoundingClientRect().bottom && top < innerHeight)(` + element + `.getBoundingClientRect().top)`
	}
	b.run(`document.querySelector("#run-1 summary").focus()`)
	for range 14 {
		b.shiftTab()
		b.expect(belowFilter("document.activeElement"), "true")
	}
	// The count makes the filter taller, and the first match comes into view.
	b.search("file")
	b.expect(matchCount, "40 of 40 runs, with 40 results. What the page leaves out was not searched.")
	b.expect(belowFilter(`document.getElementById("run-40")`), "true")
	b.run(`location.hash = "#run-30"`)
	b.expect(belowFilter(`document.getElementById("run-30")`), "true")
}

// fleetOf has web1 to web12, of which web2 to web10 fail, and one node that has never reported.
func fleetOf(text func(string) string) string {
	now := time.Date(2026, 12, 25, 12, 0, 0, 0, time.Local)
	f := Fleet{Now: now, Since: now.Add(-24 * time.Hour), Failures: map[string]*event.Result{}}
	ana := &event.Operator{User: text("ana"), Machine: "laptop"}
	port := event.Cause{Kind: event.CauseAttribute, Name: text("port"), Commit: &event.Commit{ID: longCommit, Subject: text("Move the shop")}}
	for i := 12; i > 0; i-- {
		n := &fleet.Node{Name: fmt.Sprint(text("web"), i), Heard: now, Status: fleet.Status{
			Health: fleet.Healthy, LastRun: &event.RunFinished{Run: 4, Status: event.Success, Changed: 1, Commit: longCommit, By: ana},
		}}
		switch {
		case i == 12:
			n.Health, n.LaterRun = fleet.Silent, &fleet.RunRef{Run: 5, By: ana}
		case i == 11:
			f.Changes = append(f.Changes, fleet.Change{Node: n.Name, Result: edit(text("file[/etc/motd]"), "", event.Cause{Kind: event.CauseDrift}).Result})
		case i > 1:
			n.Health, n.Reason, n.LastRun.Status = fleet.Failed, "run 4 did not succeed: "+text("execute[migrate] failed"), event.Failure
			f.Failures[n.Name] = breakdown("execute[migrate]", event.Failed, text("disk is full")).Result
		}
		switch i {
		case 3:
			f.Failures[n.Name].Output = text("no such table")
		case 4:
			f.Failures[n.Name].Error, f.Failures[n.Name].Output = "the command exited with status 2", text("permission denied")
		}
		f.Nodes, f.Changes = append(f.Nodes, n), append(f.Changes, fleet.Change{Node: n.Name, By: ana, Result: edit("file[/a]", "", port).Result})
	}
	f.Nodes = append(f.Nodes, &fleet.Node{Name: text("db1"), Status: fleet.Status{Health: fleet.Unreported}})
	return string(FleetHTML(f))
}

func testFleetPage(b *browser) {
	b.screen(1200, 1900, "light")
	b.open(fleetOf(func(text string) string { return text }))
	b.screenshot("fleet")
	b.expect(visible("section:first-of-type .badge"), "8 nodes failed,1 node failed,1 node silent,1 node unreported")
	b.expect(visible("#problems pre"), "the command exited with status 1,disk is full,the command exited with status 2,permission denied")
	failing := visible("#problems article:first-of-type > .names span")
	b.expect(failing, "web2,web3,web5,web6,web7")
	b.expect(visible("#problems summary"), "and 3 more,and 2 more,1 other output")
	b.run(`document.querySelector(".more summary").focus()`)
	b.press("Enter", 13, "\r")
	b.expect(failing, "web2,web3,web5,web6,web7,web8,web9,web10")
	b.expect(visible("#causes .origins"), `commit 1a2b3c4 "Move the shop", run by ana@laptop`)
	b.expect(visible("#causes article:has(.drift) .names, tr:has(.drift) b"), "web11,web11")
	b.expect(visible("#nodes b"), "web2,web3,web4,web5,web6,web7,web8,web9,web10,web12,db1,web1,web11")
	b.expect(visible("#nodes td p")+".slice(0, 2)", "run 4 failed at commit 1a2b3c45d6e7 by ana@laptop,heard 2026-12-25 12:00:00")
	b.expect(visible("#nodes tr:nth-child(10) td p")+"[1]", "then run 5, by ana@laptop")
	b.expect(visible("#nodes tr:nth-child(11) :is(.badge, td)"), "unreported,never heard")
	b.paper()
	b.run(`dispatchEvent(new Event("beforeprint"))`)
	b.expect(visible(".outputs pre"), "no such table")
	b.expect(visible("#causes article:first-of-type .names span")+".length", "12")
	b.screen(360, 1900, "dark")
	b.expect(fitsTheScreen, "true")
	b.screenshot("fleet-phone")
}

func testTextStaysText(b *browser) {
	b.screen(360, 640, "light")
	b.open(pageOf(b.t, 2, func(run *event.RunFinished) []*state.Explained {
		run.Node, run.RunList, run.By = hostile, []string{hostile}, &event.Operator{User: hostile, Commit: hostile}
		if run.Run == 1 {
			return nil
		}
		run.Error, run.Flapping = hostile, []string{hostile}
		run.Slowest = []event.Timing{{Resource: hostile, Action: hostile, Seconds: 1}}
		return []*state.Explained{
			edit(hostile, "+"+hostile, event.Cause{Kind: event.CauseSource, Name: hostile, At: hostile, Commit: &event.Commit{ID: hostile}}),
			breakdown(hostile, event.Failed, hostile),
		}
	}))
	b.expect(`document.querySelectorAll("script, img").length`, "1")
	b.expect(hostileCount, "15")
	b.expect(fitsTheScreen, "true")
	if requests := b.seen["Network.requestWillBeSent"]; requests != 1 {
		b.t.Errorf("%d requests, but only the page itself should load", requests)
	}

	b.open(fleetOf(func(text string) string { return hostile + text }))
	b.expect(`document.querySelectorAll("script, img").length`, "1")
	b.expect(visible("#problems .output")+`.map(text => text.startsWith("</pre>"))`, "true,true")
	b.run(`for (const details of document.querySelectorAll("details")) details.open = true`)
	b.expect(fitsTheScreen, "true")
}

func testNoScript(b *browser) {
	b.call("Emulation.setScriptExecutionDisabled", object{"value": true})
	b.open(pageOf(b.t, 60, webHost))
	b.expect(visibleResults, everyResult)
	b.expect(`document.getElementById("filter").checkVisibility()`, "false")
}
