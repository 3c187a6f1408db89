package recorder

import (
	"bytes"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// hideSecrets changes nothing that the record points at, since other bots and the run's reports share that.
func hideSecrets(record recording.Record) recording.Record {
	if event, ok := record.Message.(*protocol.Notification); ok {
		record.Message = &protocol.Notification{Category: event.Category, MessageID: secret.Hide(event.MessageID)}
	}
	if record.Frame != nil {
		record.Frame = hideInFrame(*record.Frame)
	}
	record.Reason, record.Incident = secret.Hide(record.Reason), hideInIncident(record.Incident)
	return record
}

// hideInFrame spares the frame's tag, which a short secret such as "train" may be part of.
func hideInFrame(frame recording.Frame) *recording.Frame {
	blanked := secret.Blank(frame.Data)
	if at := bytes.Index(frame.Data, []byte(frame.Tag)); at >= 0 {
		copy(blanked[at:], frame.Tag)
	}
	frame.Data = blanked
	return &frame
}

func hideInIncident(incident *reconcile.Incident) *reconcile.Incident {
	if incident == nil {
		return nil
	}
	hidden := *incident
	hidden.Detail, hidden.Hint = secret.Hide(incident.Detail), secret.Hide(incident.Hint)
	return &hidden
}
