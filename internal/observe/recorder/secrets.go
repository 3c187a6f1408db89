package recorder

import (
	"slices"

	"example.com/trainbot/internal/network/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// A shorter secret would be found by chance among the bytes of a frame.
const leastSecretBytes = 4

// secrets are one bot's credentials, which a server may repeat in anything that it sends.
type secrets struct{ secret.List }

func (r *Recorder) secretsOf(bot int) secrets {
	if r.config.Secrets == nil {
		return secrets{}
	}
	return secrets{slices.DeleteFunc(slices.Clone(r.config.Secrets(bot)), func(s string) bool { return len(s) < leastSecretBytes })}
}

// hide changes nothing that the record points at, since other bots and the run's reports share that.
func (s secrets) hide(record recording.Record) recording.Record {
	if len(s.List) == 0 {
		return record
	}
	switch event := record.Message.(type) {
	case *protocol.Notification:
		record.Message = &protocol.Notification{Category: event.Category, MessageID: s.Hide(event.MessageID)}
	case *protocol.Unknown:
		record.Message = &protocol.Unknown{Name: string(s.Blank([]byte(event.Name)))}
	}
	if record.Frame != nil {
		frame := *record.Frame
		frame.Data, record.Frame = s.Blank(frame.Data), &frame
	}
	record.Reason, record.Incident = s.Hide(record.Reason), s.hideIncident(record.Incident)
	return record
}

func (s secrets) hideIncident(incident *reconcile.Incident) *reconcile.Incident {
	if len(s.List) == 0 || incident == nil {
		return incident
	}
	hidden := *incident
	hidden.Detail, hidden.Hint, hidden.UnknownTags = s.Hide(incident.Detail), s.Hide(incident.Hint), nil
	for _, tag := range incident.UnknownTags {
		hidden.UnknownTags = append(hidden.UnknownTags, string(s.Blank([]byte(tag))))
	}
	return &hidden
}
