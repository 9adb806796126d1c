package daemon

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"agentd/agent"
	"agentd/converger/event"
)

func TestRunsFollowTheSchedule(t *testing.T) {
	for _, c := range []struct {
		name, schedule string
		delay, takes   time.Duration
		// outcomes has f for each failure and b for a busy lock; other runs succeed.
		outcomes, want string
	}{
		{"an interval does not drift", "@every 30m", 0, time.Minute, "", "00:00:00 00:30:00 01:00:00 01:30:00"},
		{"splay spares the first run", "TZ=UTC 0 * * * *", 7 * time.Minute, 10 * time.Minute, "", "00:00:00 01:07:00 02:07:00 03:07:00"},
		{"splay longer than the period", "TZ=UTC */10 * * * *", 25 * time.Minute, time.Second, "", "00:00:00 00:05:00 00:15:00 00:25:00"},
		{"slots in a long run are skipped", "TZ=UTC */10 * * * *", 0, 25 * time.Minute, "", "00:00:00 00:30:00 01:00:00 01:30:00"},
		{"failures back off, and a success resets that", "@every 30m", 0, 0, "fff.f", "00:00:00 00:00:30 00:01:30 00:03:30 00:30:00 00:30:30 01:00:00"},
		{"a retry never delays a slot", "@every 1m", 0, 0, "ffff", "00:00:00 00:00:30 00:01:00 00:02:00"},
		{"a busy lock is tried again soon", "@every 30m", 0, 0, "bb", "00:00:00 00:00:02 00:00:06 00:30:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stop, cancel := context.WithCancel(t.Context())
				defer cancel()
				var starts []string
				l := testLoop(t, c.schedule, func(Config) runResult {
					kind := (c.outcomes + "........")[len(starts)]
					if starts = append(starts, time.Now().UTC().Format(time.TimeOnly)); len(starts) > strings.Count(c.want, " ") {
						cancel()
					}
					time.Sleep(c.takes)
					if kind == '.' {
						return success()
					}
					return runResult{Outcome: Outcome{Busy: kind == 'b', Error: "no"}}
				})
				l.table.delay = c.delay
				l.table.slot = l.table.slotAfter(time.Now())
				l.run(stop)
				if got := strings.Join(starts, " "); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
			})
		})
	}
}

func success() runResult {
	return runResult{Outcome: Outcome{Run: &event.RunFinished{Status: event.Success}}}
}

func testLoop(t *testing.T, when string, spawn func(Config) runResult) *loop {
	schedule, err := ParseSchedule(when)
	if err != nil {
		t.Fatal(err)
	}
	settings := agent.Settings{Repo: t.TempDir(), StateDir: t.TempDir()}
	return newLoop(New(Config{Settings: settings, Schedule: schedule, Log: hclog.NewNullLogger()}, nil), spawn)
}

func TestPauseHoldsOffUnattendedRunsUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []string
		l := testLoop(t, "@every 30m", func(c Config) runResult {
			starts = append(starts, fmt.Sprint(time.Now().UTC().Format("15:04 "), c.Settings.Unattended, " ", c.Settings.RunTimeout))
			return success()
		})
		if err := agent.SetPause(l.Settings.StateDir, &agent.Pause{By: "root", Until: time.Now().Add(70 * time.Minute)}); err != nil {
			t.Fatal(err)
		}
		stop, cancel := context.WithTimeout(t.Context(), 100*time.Minute)
		defer cancel()
		go func() {
			time.Sleep(5 * time.Minute)
			if o := <-l.Trigger("a program", false); !o.Paused {
				t.Errorf("an unattended trigger gave %+v", o)
			}
			l.Trigger("a person", true)
			time.Sleep(time.Minute)
		}()
		l.run(stop)
		if got, want := strings.Join(starts, ", "), "00:05 false 1h0m0s, 01:10 true 1h0m0s, 01:30 true 1h0m0s"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestClockSetFarBackIsNotWaitedOut(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 10, 0, 0, time.UTC)
	table := testLoop(t, "TZ=UTC @hourly", nil).table
	table.slot = now.AddDate(0, 0, 3)
	if why := table.take(now); why != "" || table.next().Sub(now) != 50*time.Minute {
		t.Errorf("due for %q, and next at %s", why, table.next())
	}
}

func TestSplayIsStableAndSpread(t *testing.T) {
	var perQuarter [4]int
	for i := range 400 {
		perQuarter[splayFor(fmt.Sprint("web", i), time.Hour)/(15*time.Minute)]++
	}
	if min(perQuarter[0], perQuarter[1], perQuarter[2], perQuarter[3]) < 70 {
		t.Errorf("hosts in each quarter of an hour: %v", perQuarter)
	}
	if got := splayFor("web1", time.Hour).String(); got != "42m29.665s" {
		t.Errorf("an upgrade would move web1 to %s", got)
	}
}

func TestHostTextCannotForgeLogEntries(t *testing.T) {
	var log strings.Builder
	d := Config{Log: hclog.New(&hclog.LoggerOptions{Output: &log, DisableTime: true})}
	const hostile = "a\x1b[2J\n[INFO] forged"
	d.logMessage(&event.Message{Level: event.Warn, Text: hostile})
	d.logResult(&event.Result{Outcome: event.Failed, Resource: "file[\x1b[2J]", Output: hostile})
	if text := log.String(); strings.Contains(text, "\x1b") || strings.Contains(text, "\n[INFO]") || strings.Count(text, "forged") != 2 {
		t.Errorf("logged %q", text)
	}
}
