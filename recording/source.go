package recording

import (
	"errors"
	"io"
	"iter"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// Source is the records of a recording or a trace, in order.
type Source interface {
	// Next returns io.EOF at a proper end, and a *CutOff where a recording ends early or is damaged. Any other error
	// is a line of a trace that makes no sense, or comes from the reader that Open was given.
	Next() (Record, error)
}

// SourceFunc is a function that serves as a Source.
type SourceFunc func() (Record, error)

// Next calls the function.
func (f SourceFunc) Next() (Record, error) { return f() }

// All yields each record of a source and then, unless the source ends properly, its error.
func All(source Source) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			record, err := source.Next()
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Records gives records that are in memory.
func Records(records ...Record) Source {
	return sourceOf(records, func(record Record) Record { return record })
}

// Messages gives a record for each message.
func Messages(messages []protocol.Message) Source {
	return sourceOf(messages, func(message protocol.Message) Record {
		return Record{Kind: KindMessage, Message: message}
	})
}

func sourceOf[T any](items []T, asRecord func(T) Record) Source {
	return SourceFunc(func() (Record, error) {
		if len(items) == 0 {
			return Record{}, io.EOF
		}
		record := asRecord(items[0])
		items = items[1:]
		return record, nil
	})
}

// Concat gives the records of each source in turn.
func Concat(sources ...Source) Source {
	return SourceFunc(func() (Record, error) {
		for ; len(sources) > 0; sources = sources[1:] {
			if record, err := sources[0].Next(); !errors.Is(err, io.EOF) {
				return record, err
			}
		}
		return Record{}, io.EOF
	})
}

// Stream is the recording of a client that joined at a snapshot, and was then sent messages.
func Stream(join reconcile.Snapshot, messages []protocol.Message) Source {
	return FromEvidence(&reconcile.Evidence{Join: &join, Messages: messages})
}

// FromEvidence is the recording of what led to an incident.
func FromEvidence(evidence *reconcile.Evidence) Source {
	start := []Record{{Kind: KindHeader, Header: new(Header)}}
	if evidence.Checkpoint != nil {
		start = append(start, Record{Kind: KindCheckpoint, Checkpoint: evidence.Checkpoint})
	} else if evidence.Join != nil {
		start = append(start, Record{Kind: KindTrainData, Data: evidence.Data})
		start = append(start, Record{Kind: KindLoad, Snapshot: *evidence.Join})
	}
	var end []Record
	if evidence.Reference != nil {
		end = append(end, Record{Kind: KindReference, Snapshot: *evidence.Reference})
	}
	return Concat(Records(start...), Messages(evidence.Messages), Records(end...))
}
