package report

import (
	"crypto/sha256"
	_ "embed" // for the page's files
	"encoding/base64"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"agentd/converger/event"
)

var (
	//go:embed page/page.css
	pageStyle markup
	//go:embed page/page.js
	pageScript markup
	//go:embed page/filter.js
	filterScript markup
)

// HTML makes a page that needs no other file. Its size is bounded, however long the period is.
func HTML(p Period) ([]byte, error) {
	var w htmlWriter
	if len(p.Runs) == 0 {
		w.begin("History", "", pageScript)
		w.empty(p)
		w.end(p.Now, pageScript)
		return w.Bytes(), nil
	}
	list, err := listRuns(p)
	if err != nil {
		return nil, err
	}
	summary, script := summarise(p.Runs), pageScript+filterScript
	w.begin(summary.Last.Node, `<nav aria-label="Sections"><a href="#timeline">Timeline</a> <a href="#runs">Runs</a> <a href="#slowest">Slowest</a></nav>`, script)
	w.summary(summary)
	w.timeline(drawTimeline(p.Runs, list), summary, p.Recorded)
	w.runs(list)
	w.slowest(p.slowest())
	w.end(p.Now, script)
	return w.Bytes(), nil
}

func (w *htmlWriter) begin(title string, navigation, script markup) {
	w.put(`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%s · agentd report</title>
<style>%s</style>
</head>
<body>
<header><div><p class="brand">agentd report</p><h1>%[2]s</h1></div>%[4]s</header>
<main>
`, "default-src 'none'; base-uri 'none'; form-action 'none'; style-src "+hashSource(pageStyle)+"; script-src "+hashSource(script),
		title, pageStyle, navigation)
}

func (w *htmlWriter) end(now time.Time, script markup) {
	w.put("</main>\n<footer>Written %s %s. Times are in that time zone.</footer>\n", now, now.Local().Format("MST"))
	w.put("<script>%s</script>\n</body>\n</html>\n", script)
}

// hashSource lets the policy allow exactly this inline text.
func hashSource(text markup) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func number(n int) string { return humanize.Comma(int64(n)) }

// count is such as "1 run" or "1,200 runs".
func count(n int, noun string) string { return english.Plural(n, noun, "") }

type summarySection struct {
	First, Last *event.RunFinished
	// Converge is the last run that has ended and is no rollback, task or one-off run, or nil.
	Converge                  *event.RunFinished
	Runs, Changes, Unfinished int
}

func summarise(runs []*event.RunFinished) summarySection {
	s := summarySection{First: runs[len(runs)-1], Last: runs[0], Runs: len(runs)}
	for _, run := range runs {
		s.Changes += run.Changed
		if s.Converge == nil && run.Converges() && run.OwnRun == 0 && run.Status != event.Running {
			s.Converge = run
		}
		if endedBadly(run) {
			s.Unfinished++
		}
	}
	return s
}

func endedBadly(run *event.RunFinished) bool {
	return run.Status == event.Failure || run.Status == event.Interrupted
}
