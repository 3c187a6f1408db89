package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
)

type traceLine[P any] struct {
	Tag     string `json:"tag"`
	Payload P      `json:"payload"`
}

// MarshalEvent gives an event as one line of a trace, {"tag": ..., "payload": ...}, without the line end.
// It fails for a NaN or an infinity, which JSON cannot hold.
func MarshalEvent(event Message) ([]byte, error) {
	return json.Marshal(traceLine[Message]{event.Tag(), event})
}

// UnmarshalEvent reads one line of a trace.
func UnmarshalEvent(line []byte, skips []SkipRule) (Message, error) {
	var raw traceLine[json.RawMessage]
	if err := json.Unmarshal(line, &raw); err != nil {
		return nil, err
	}
	if raw.Tag == "" {
		return nil, errors.New(`the line has no "tag"`)
	}
	event := eventFor(raw.Tag, skips)
	if !hasPayload(event) {
		return event, nil
	}
	if len(raw.Payload) == 0 || string(raw.Payload) == "null" {
		return nil, fmt.Errorf(`%q has no "payload"`, raw.Tag)
	}
	if err := json.Unmarshal(raw.Payload, event); err != nil {
		return nil, fmt.Errorf("%q: %w", raw.Tag, err)
	}
	return event, validateNodes(event)
}

func validateNodes(event Message) error {
	switch e := event.(type) {
	case *RailNode:
		return e.Validate()
	case *RailFullSnapshot:
		for i := range e.Snapshot.Nodes {
			if err := e.Snapshot.Nodes[i].Validate(); err != nil {
				return err
			}
		}
	}
	return nil
}
