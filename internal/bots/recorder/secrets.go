package recorder

import (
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
		record.Frame = new(*record.Frame)
		record.Frame.Data = secret.Blank(record.Frame.Data, record.Frame.Tag)
	}
	record.Reason, record.Incident = secret.Hide(record.Reason), hideInIncident(record.Incident)
	return record
}

func hideInIncident(incident *reconcile.Incident) *reconcile.Incident {
	if incident == nil {
		return nil
	}
	hidden := *incident
	hidden.Detail, hidden.Hint = secret.Hide(incident.Detail), secret.Hide(incident.Hint)
	return &hidden
}
