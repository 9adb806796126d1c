package daemon

import (
	"encoding/json"

	"agentd/converger/event"
)

// sendExact writes a message between the daemon and its child. Unlike plain JSON, it keeps paths that are not UTF-8.
func sendExact(to *json.Encoder, message any) error {
	text, err := event.Marshal(message)
	if err != nil {
		return err
	}
	return to.Encode(json.RawMessage(text))
}

// receiveExact reads what sendExact wrote.
func receiveExact(from *json.Decoder, message any) error {
	var text json.RawMessage
	if err := from.Decode(&text); err != nil {
		return err
	}
	return event.Unmarshal(text, message)
}
