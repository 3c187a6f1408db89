package recorder

import (
	"bytes"
	"time"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// blockMessages keeps the blocks of an incident's file short, so that a damaged file still has most of its ticks.
const blockMessages = 32

// incidentFile is all that goes into the file of an incident. It shares nothing that the bot goes on to change.
type incidentFile struct {
	incident *reconcile.Incident
	at       time.Time
	// data is needed only if a snapshot was at fault, since a checkpoint has its own.
	data     *sim.TrainData
	arrivals arrivals
	notes    []note
	refused  *recording.Record
}

// Save writes the file that reproduces an incident, and then calls saved on another goroutine. A bot that never
// joined gets a file only for a frame that it refused.
func (b *Bot) Save(incident *reconcile.Incident, saved func(path string)) {
	b.Capture(incident)(incident, saved)
}

// SaveFunc does what Save does, on any goroutine. The incident may have been added to since it was captured.
type SaveFunc func(incident *reconcile.Incident, saved func(path string))

// Capture takes what the file of an incident needs from the bot, so that it can be written later.
func (b *Bot) Capture(incident *reconcile.Incident) SaveFunc {
	r := b.recorder
	if r.store.dir == "" || (incident.Evidence == nil && incident.Kind != reconcile.KindProtocol) {
		return func(*reconcile.Incident, func(string)) {}
	}
	captured := incidentFile{incident: incident, at: time.Now(), data: b.data, arrivals: b.arrivals}
	captured.notes = b.notes.since(captured.start())
	if incident.Kind == reconcile.KindProtocol {
		captured.refused = b.refused
	}
	return func(incident *reconcile.Incident, saved func(string)) {
		f := captured
		f.incident = incident
		r.queue(func() {
			var path string
			content, err := f.encode(r.config.Header(b.name))
			if err == nil {
				path, err = r.store.save(content)
			}
			if err != nil {
				r.config.Warn(err.Error())
				return
			}
			saved(path)
		})
	}
}

// start returns when the first message of the evidence came, of those for which that is known.
func (f *incidentFile) start() time.Time {
	if f.incident.Evidence != nil {
		for _, message := range f.incident.Evidence.Messages {
			if at := f.arrivals.of(message); !at.IsZero() {
				return at
			}
		}
	}
	return time.Time{}
}

func (f *incidentFile) encode(header recording.Header) ([]byte, error) {
	var file bytes.Buffer
	header.Incident = hideInIncident(f.incident)
	w := recording.NewWriter(&file, header)
	addNotesBefore := func(at time.Time) {
		for ; len(f.notes) > 0 && time.UnixMicro(f.notes[0].at).Before(at); f.notes = f.notes[1:] {
			w.Add(hideSecrets(f.notes[0].record()))
		}
	}
	evidence := f.incident.Evidence
	if evidence == nil {
		evidence = new(reconcile.Evidence)
	}
	f.addStart(w, evidence)
	for i, message := range evidence.Messages {
		if i%blockMessages == 0 {
			_ = w.Flush() // Close reports a failure
		}
		at := f.arrivals.of(message)
		addNotesBefore(at)
		w.Add(hideSecrets(recording.Record{Kind: recording.KindMessage, Time: at, Message: message}))
	}
	addNotesBefore(f.at.Add(time.Hour))
	_ = w.Flush() // damage to the large snapshot then costs no message; Close reports a failure
	if evidence.Reference != nil && !f.incident.Audit {
		w.Add(recording.Record{Kind: recording.KindReference, Snapshot: *evidence.Reference})
	}
	if f.refused != nil {
		w.Add(hideSecrets(*f.refused))
	}
	w.Add(recording.Record{Kind: recording.KindIncident, Time: f.at, Incident: header.Incident})
	if len(evidence.Pairs) > 0 {
		_ = w.Flush() // damage to the pairs then costs nothing else; Close reports a failure
		w.Add(recording.Record{Kind: recording.KindPairs, Pairs: evidence.Pairs})
	}
	err := w.Close()
	return file.Bytes(), err
}

func (f *incidentFile) addStart(w *recording.Writer, evidence *reconcile.Evidence) {
	switch {
	case evidence.Checkpoint != nil:
		w.Add(recording.Record{Kind: recording.KindCheckpoint, Checkpoint: evidence.Checkpoint})
	case evidence.Join != nil:
		if f.data != nil {
			w.Add(recording.Record{Kind: recording.KindTrainData, Data: f.data})
		}
		w.Add(recording.Record{Kind: recording.KindLoad, Snapshot: *evidence.Join})
	}
	_ = w.Flush() // Close reports a failure
	if f.incident.Audit {
		w.Add(recording.Record{Kind: recording.KindAudit, Snapshot: *evidence.Reference})
	}
}
