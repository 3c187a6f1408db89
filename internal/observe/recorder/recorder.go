package recorder

import (
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/behave"
	"example.com/trainbot/internal/network/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// maxQueuedJobs is far more than the files that a run may write.
const maxQueuedJobs = 400

// Config says what a run records.
type Config struct {
	// Dir takes a recording for each incident. With "", none is written.
	Dir string
	// WholeRun names a file for all that the first bot receives.
	WholeRun string
	// Header gives the header of a bot's recording, and FirstBot is the name of the first.
	Header   func(bot string) recording.Header
	FirstBot string
	// Secrets, if set, gives a bot's credentials, which are hidden should the server repeat them in a frame.
	Secrets func(index int) secret.List
	// Warn is told of each write that fails.
	Warn func(string)
}

// Recorder writes a run's recordings on goroutines of its own, so that no bot waits for the disk.
type Recorder struct {
	config Config
	store  Store
	whole  *Live
	jobs   chan func()
	queued sync.WaitGroup
}

// New starts a recorder. Call Close once the bots have ended.
func New(config Config) (r *Recorder, err error) {
	r = &Recorder{config: config, store: Store{Dir: config.Dir}, jobs: make(chan func(), maxQueuedJobs)}
	if config.WholeRun != "" {
		if r.whole, err = Create(config.WholeRun, config.Header(config.FirstBot)); err != nil {
			return nil, err
		}
	}
	go func() {
		for job := range r.jobs {
			job()
			r.queued.Done()
		}
	}()
	return r, nil
}

// Bot is what the recorder knows of one bot. Only that bot's goroutine may use it.
type Bot struct {
	recorder *Recorder
	name     string
	data     *sim.TrainData
}

// Attach adds the recorder's hooks to a bot.
func (r *Recorder) Attach(index int, options *client.Options) *Bot {
	b, trace := &Bot{recorder: r, name: options.Name}, &options.Trace
	if index == 0 && r.whole != nil {
		b.recordAll(trace)
	}
	behave.Chain2(&trace.Loaded, func(_ reconcile.Snapshot, data *sim.TrainData) { b.data = data })
	return b
}

func (b *Bot) recordAll(trace *client.Trace) {
	record := b.recorder.whole.Add
	behave.Chain(&trace.Fed, func(event protocol.Message) { record(recording.Record{Kind: recording.KindMessage, Message: event}) })
	behave.Chain(&trace.Incident, func(i client.Incident) { record(recording.Record{Kind: recording.KindIncident, Incident: i.Incident}) })
	behave.Chain2(&trace.Loaded, func(snapshot reconcile.Snapshot, data *sim.TrainData) {
		if data != b.data {
			record(recording.Record{Kind: recording.KindTrainData, Data: data})
		}
		record(recording.Record{Kind: recording.KindLoad, Snapshot: snapshot})
	})
	behave.Chain2(&trace.Compared, func(snapshot reconcile.Snapshot, audit bool) {
		kind := recording.KindReference
		if audit {
			kind = recording.KindAudit
		}
		record(recording.Record{Kind: kind, Snapshot: snapshot})
	})
}

// Save writes the file that reproduces an incident, and then calls saved on another goroutine.
func (b *Bot) Save(incident *reconcile.Incident, saved func(path string)) {
	r, data := b.recorder, b.data
	if incident.Evidence == nil {
		return
	}
	r.queue(func() {
		var path string
		content, err := EncodeIncident(r.config.Header(b.name), incident, data)
		if err == nil {
			path, err = r.store.Save(content)
		}
		if err != nil {
			r.config.Warn(err.Error())
			return
		}
		saved(path)
	})
}

// Discard removes a file that Save wrote, once a better one stands for its incident.
func (r *Recorder) Discard(path string) {
	if path != "" {
		r.queue(func() { r.store.Discard(path) })
	}
}

func (r *Recorder) queue(job func()) {
	if r.store.Dir == "" {
		return
	}
	r.queued.Add(1)
	select {
	case r.jobs <- job:
	default:
		r.queued.Done()
	}
}

// Close waits until all is written.
func (r *Recorder) Close() {
	r.queued.Wait()
	close(r.jobs)
	if r.whole != nil {
		if err := r.whole.Close(); err != nil {
			r.config.Warn(err.Error())
		}
	}
}
