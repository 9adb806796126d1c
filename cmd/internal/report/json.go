package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"

	"agentd/converger/event"
	"agentd/state"
)

// JSON writes v as one indented document.
func (o *Output) JSON(v any) error {
	text, err := marshal(v, "  ")
	o.put(string(text))
	return err
}

func marshal(v any, indent string) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	// JSON lets these control characters stand as they are, and some terminals obey them.
	unescaped := func(r rune) bool { return r > '~' && unicode.IsControl(r) }
	if !bytes.ContainsFunc(b.Bytes(), unescaped) {
		return b.Bytes(), nil
	}
	var text []byte
	for _, r := range b.String() {
		if unescaped(r) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = append(text, string(r)...)
		}
	}
	return text, nil
}

func (o *Output) eventLine(e event.Event) {
	text, err := marshal(e, "")
	if err != nil {
		o.eventLine(&event.Message{Level: event.Error, Text: fmt.Sprintf("cannot write a %s event: %v", e.Name(), err)})
		return
	}
	o.put(`{"event":"`, e.Name(), `",`)
	if o.host != "" {
		host, _ := marshal(o.host, "") // any string can be written
		o.put(`"host":`, string(bytes.TrimSpace(host)), ",")
	}
	o.put(string(text[1:]))
}

type runJSON struct {
	Event string `json:"event"`
	*event.RunFinished
}

// resultJSON has its two lists even when they are empty.
type resultJSON struct {
	*event.Result
	Changes []event.Change  `json:"changes"`
	Causes  []event.Cause   `json:"causes"`
	By      *event.Operator `json:"by,omitempty"`
}

func newResultJSON(r *event.Result, by *event.Operator) resultJSON {
	return resultJSON{r, append([]event.Change{}, r.Changes...), append([]event.Cause{}, r.Causes...), by}
}

// fullRunJSON is a run_finished event with the run's results in it.
type fullRunJSON struct {
	runJSON
	Results []resultJSON `json:"results"`
}

func resultsJSON(results []*state.Explained) []resultJSON {
	list := make([]resultJSON, len(results))
	for i, r := range results {
		list[i] = newResultJSON(r.Result, r.By)
	}
	return list
}

// RunsJSON writes an array of run_finished events.
func (o *Output) RunsJSON(runs []*event.RunFinished) error {
	list := make([]runJSON, len(runs))
	for i, run := range runs {
		list[i] = runJSON{run.Name(), run}
	}
	return o.JSON(list)
}

// RunJSON writes a run_finished event with the run's results in it.
func (o *Output) RunJSON(run *event.RunFinished, results []*state.Explained) error {
	return o.JSON(fullRunJSON{runJSON{run.Name(), run}, resultsJSON(results)})
}

// ChangesJSON writes an array of changes with their causes.
func (o *Output) ChangesJSON(changes []*state.Explained) error { return o.JSON(resultsJSON(changes)) }
