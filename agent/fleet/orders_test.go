package fleet

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"agentd/converger/event"
)

// The first release runs on any message with a "by", and sends nothing but that and a delay.
func TestOrdersBetweenVersions(t *testing.T) {
	s, operator := newFleet(t, "")
	older, heard := connect(t, s, "old"), make(chan string, 3)
	_, err := older.conn.Subscribe(triggerSubject("old"), func(m *nats.Msg) {
		var order struct{ By string }
		if json.Unmarshal(m.Data, &order) == nil {
			heard <- order.By
		}
		_ = m.Respond([]byte(`{"taken":false}`)) // its silence would only slow the test
	})
	check(t, err)
	check(t, older.conn.Flush())
	nodes := []*Node{{Name: "old"}}
	operator.Pause(t.Context(), nodes, PauseOrder{By: "ana", Reason: "why", For: time.Hour})
	operator.Pause(t.Context(), nodes, PauseOrder{By: "ana", Resume: true})
	operator.TriggerAs(t.Context(), nodes, &event.Operator{User: "ana", Machine: "laptop"}, 0)
	if got := [3]string{<-heard, <-heard, <-heard}; got != [3]string{"", "", "ana"} {
		t.Errorf("an older daemon would take a pause, a resume and a trigger for triggers by %q", got)
	}

	newer := connect(t, s, "new")
	check(t, newer.OnTrigger(func(order Order) error { heard <- order.By; return nil }))
	check(t, newer.conn.Flush())
	_, err = operator.ask(t.Context(), "new", []byte(`{"by":"bo","delay_ns":0}`))
	check(t, err)
	if by := <-heard; by != "bo" {
		t.Errorf("an older operator's trigger is by %q", by)
	}
}

// Many nodes are searched by time, which must find what reading everything does.
func TestNewestRuns(t *testing.T) {
	s, operator := newFleet(t, "")
	var nodes []*Node
	for i := range fewNodes + 4 {
		name := fmt.Sprint("web", i)
		client := connect(t, s, name)
		// Runs arrive late, after an outage, and each arrives again with its record amended.
		for _, status := range []event.Status{event.Success, event.Failure} {
			run := &event.RunFinished{Run: 1, Status: status, Node: "a lie", Time: time.Date(2020, 1, 1, i, 0, 0, 0, time.UTC)}
			check(t, client.sendReport(t.Context(), Patience, Report{RunFinished: run}, new(progress)))
		}
		nodes = append(nodes, &Node{Name: name})
	}
	for _, chosen := range [][]*Node{nodes[:3], nodes[:len(nodes)-1]} {
		for limit, want := range map[int]int{0: len(chosen), 2: 2, 100: len(chosen)} {
			runs, unreadable, err := operator.Runs(t.Context(), chosen, time.Time{}, limit)
			check(t, err)
			if len(runs) != want || len(unreadable) > 0 {
				t.Fatalf("%d nodes with the limit %d have %d runs, and %q are unreadable", len(chosen), limit, len(runs), unreadable)
			}
			for i, run := range runs {
				if run.Node != chosen[len(chosen)-1-i].Name || run.Status != event.Failure {
					t.Errorf("run %d of %d nodes is %+v", i, len(chosen), run)
				}
			}
		}
	}
}
