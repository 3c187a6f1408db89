package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// Target is the server that the bots join.
type Target struct {
	// URL is somebody's server. With neither it nor a Command, the last fields describe an embedded one.
	URL string
	// Command, if it has a text, starts a server for this run alone. URL may then be left for the command to print.
	Command Command
	started *startedServer

	Server refserver.Config
	// Wire is "ws" or "tcp". Empty means "ws".
	Wire string
	// TPS makes it tick by the wall clock. With zero it is stepped whenever the bots are idle, which is deterministic.
	TPS float64
}

// DefaultStartTimeout is how long a command's server may take to listen.
const DefaultStartTimeout = 20 * time.Second

// Command is how to start the user's server.
type Command struct {
	// Text is run by the shell.
	Text string
	// StartTimeout is how long the server may take to listen. Zero means DefaultStartTimeout.
	StartTimeout time.Duration
	// Stepped asks the server to wait for the bots. One that does not know how keeps its own time.
	Stepped bool
	// OnOutput, if set, gets what the server wrote, once it has been ended.
	OnOutput func([]byte)
}

// Embedded reports whether the run has the reference server inside it.
func (t Target) Embedded() bool { return t.URL == "" && t.Command.Text == "" }

func (t Target) kind() result.TargetKind {
	switch {
	case t.Embedded():
		return result.TargetEmbedded
	case t.started != nil || t.Command.Text != "":
		return result.TargetCommand
	}
	return result.TargetURL
}

// IsGame reports whether the bots would join a game that trainbot did not start, and so stay in somebody's save.
func (t Target) IsGame() bool {
	address, err := wire.ParseAddress(t.URL)
	return err == nil && address.Encoding() == protocol.MessagePack && t.kind() == result.TargetURL
}

// Stepped reports whether the server is sure to wait for the bots. Of a command's, only a result can tell.
func (t Target) Stepped() bool { return t.Embedded() && t.TPS == 0 }

// intendedTPS is the game's, unless the user has set the embedded server to another rate.
func (t Target) intendedTPS() float64 {
	if t.URL == "" && t.TPS != 0 {
		return t.TPS
	}
	return protocol.TicksPerSecond
}

const savesWarning = "each bot's identity, and the witness's, adds a permanent player to the game's save " +
	"(reruns with the same --name-prefix add none); on a migrated save the owner must join first, " +
	"or a bot inherits their player"

// check refuses a target that the bots could not use, and returns what the user must know before they join it.
func (t Target) check(bot client.Options) (warnings []string, err error) {
	if bot.TrainData != nil && !bot.OrderOnly {
		warnings = bot.TrainData.Warnings()
	}
	if t.URL == "" {
		if t.Stepped() && slices.ContainsFunc(t.Server.Faults, faults.Fault.Timed) {
			err = errors.New("delay and pause go by the wall clock, so they need --realtime")
		}
		return warnings, err
	}
	address, err := wire.ParseAddress(t.URL)
	if err != nil || address.Encoding() != protocol.MessagePack {
		return warnings, err
	}
	if bot.TrainData == nil && !bot.OrderOnly {
		return nil, errors.New("tcp:// needs --train-data, because the game's wire does not carry it. The file is " +
			"mods/<mod>/master/train.json in the server's data folder; --verify order needs none")
	}
	return append(slices.Clip(warnings), savesWarning), nil
}

// FaultLine is how a fault that has acted is logged: as one line of JSON.
func FaultLine(report faults.Report) string {
	line, _ := json.Marshal(report) // numbers and text only
	return string(line)
}

// embedded is the reference server inside a run.
type embedded struct {
	*refserver.Server
	url     string
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu     sync.Mutex
	faults []result.Fault
}

func startEmbedded(t Target, note func(string)) (e *embedded, err error) {
	e = &embedded{stop: func() {}}
	config := t.Server
	config.OnFault = func(report faults.Report) {
		call(note, FaultLine(report))
		call(t.Server.OnFault, report)
		e.mu.Lock()
		defer e.mu.Unlock()
		fault := result.Fault{Fault: report.Fault, Tick: report.Tick, Train: report.Train, Node: report.Node}
		e.faults = append(e.faults, fault)
	}
	config.Stepped = t.Stepped()
	e.Server, err = refserver.New(config)
	if err == nil {
		e.url, err = e.Listen(cmp.Or(t.Wire, "ws") + "://127.0.0.1:0")
	}
	return e, err
}

// tickLive holds the first tick for a moment while some bots join. The server outlives an interrupt, since finishing
// bots need it.
func (e *embedded) tickLive(tps float64, firstBots int) {
	var ctx context.Context
	ctx, e.stop = context.WithCancel(context.Background())
	e.serving.Go(func() { e.RunWhenJoined(ctx, tps, firstBots) })
}

func (e *embedded) fill(r *result.Result) {
	r.UnfiredFaults = e.UnfiredFaults()
	e.mu.Lock()
	defer e.mu.Unlock()
	r.Faults = slices.Clone(e.faults)
}

func (e *embedded) close() {
	e.stop()
	e.serving.Wait()
	_ = e.Close()
}
