package sharedworld_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const runTicks = 120

// plan is a whole run: the reference server's world, and what happens to each bot.
type plan struct {
	URL       string
	Server    refserver.Config
	FirstTick int
	Bots      []botPlan
}

type botPlan struct {
	Joins      int
	AuditEvery uint32
	// Actions are by tick, and Faults by the number of the frame from the server.
	Actions map[int]string
	Faults  map[int]frameFault
}

type frameFault struct {
	Kind string
	// FromEnd and Bit say what to flip.
	FromEnd, Bit int
}

func drawPlan(t *rapid.T) plan {
	// rapid favours small numbers, which would put most faults into the joins.
	anyTick := rapid.Map(rapid.IntRange(0, runTicks-1), func(n int) int { return n * 37 % runTicks })
	actions := rapid.SampledFrom([]string{"leave", "rejoin", "drop", "drive"})
	faults := rapid.Custom(func(t *rapid.T) frameFault {
		kinds := rapid.SampledFrom([]string{"lever", "flip", "dock", "drop", "repeat", "swap"})
		return frameFault{kinds.Draw(t, "kind"), rapid.IntRange(0, 80).Draw(t, "byte"),
			rapid.IntRange(0, 7).Draw(t, "bit")}
	})
	bots := rapid.Custom(func(t *rapid.T) botPlan {
		return botPlan{
			Joins:      rapid.IntRange(0, runTicks/2).Draw(t, "joins"),
			AuditEvery: rapid.SampledFrom([]uint32{0, 0, 30}).Draw(t, "audits"),
			Actions:    rapid.MapOfN(anyTick, actions, 0, 4).Draw(t, "actions"),
			Faults:     rapid.MapOfN(anyTick, faults, 0, 3).Draw(t, "faults"),
		}
	})
	return plan{
		URL:       rapid.SampledFrom(urls).Draw(t, "url"),
		FirstTick: 50 * rapid.IntRange(0, 20).Draw(t, "first tick"),
		Server: refserver.Config{
			Seed:   rapid.Uint64().Draw(t, "seed"),
			Scheme: rapid.SampledFrom([]sim.Scheme{sim.Additive, sim.FNV}).Draw(t, "scheme"),
			World:  world.Config{Trains: rapid.IntRange(1, 6).Draw(t, "trains")},
		},
		// The first bot meets no fault, since the first snapshot decides the hash scheme for all.
		Bots: append([]botPlan{{}}, rapid.SliceOfN(bots, 1, 4).Draw(t, "bots")...),
	}
}

// withDiff adds a diff to a bundle, and leaves any other frame as it is.
func withDiff(encoding protocol.Encoding, frame []byte, diff protocol.Diff) []byte {
	envelope, _ := encoding.Decode(frame, nil)
	if bundle, ok := envelope.Event.(*protocol.TickDiffBundle); ok {
		bundle.Diffs = append(bundle.Diffs, diff)
		return encoding.EncodeEvent(bundle)
	}
	return frame
}

func (p botPlan) deliverer() func(protocol.Encoding, []byte) [][]byte {
	var mu sync.Mutex // the bot's connections may overlap
	var count int
	var held [][]byte
	var train protocol.GUID
	return func(encoding protocol.Encoding, frame []byte) (frames [][]byte) {
		mu.Lock()
		defer mu.Unlock()
		envelope, _ := encoding.Decode(frame, nil)
		if all, ok := envelope.Event.(*protocol.TrainFullSnapshot); ok && len(all.Snapshots) > 0 {
			train = all.Snapshots[0].Simulation.TrainID
		}
		fault := p.Faults[count]
		count++
		switch fault.Kind {
		case "lever":
			frame = withDiff(encoding, frame,
				protocol.Diff{TrainID: train, ApproachingNodeID: protocol.NoNode, MasconLevelDiff: 1})
		case "dock": // no hash covers this
			frame = withDiff(encoding, frame,
				protocol.Diff{TrainID: train, ApproachingNodeID: protocol.NoNode, IsNowDockingSpeedZero: true})
		case "flip":
			frame[len(frame)-1-fault.FromEnd%len(frame)] ^= 1 << fault.Bit
		case "drop":
			return nil
		case "repeat":
			held = append(held, frame)
		case "swap":
			held = append(held, frame)
			return nil
		}
		frames, held = append([][]byte{frame}, held...), nil
		return frames
	}
}

// watcher writes down all that a bot's user can see.
type watcher struct {
	bot *client.Bot
	mu  sync.Mutex
	log []string
}

func (w *watcher) note(values ...any) {
	text, err := json.Marshal(values)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, fmt.Sprintf("%T %s %v", values[0], text, err))
}

func (w *watcher) onTick(tick client.Tick) {
	w.note(tick.Tick)
	if tick.Number%10 == 0 {
		w.note(tick.Replica.World().State().Trains)
	}
}

func (w *watcher) act(action string) {
	switch action {
	case "leave":
		w.bot.Leave()
	case "rejoin":
		w.bot.Rejoin()
	case "drop":
		w.bot.Drop()
	case "drive":
		var car *protocol.Car
		w.bot.View(func(r *reconcile.Replica) {
			if world := r.World(); world.NumTrains() > 0 && world.TrainAt(0).NumCars() > 0 {
				car = new(world.TrainAt(0).Car(0))
			}
		})
		if car != nil {
			w.bot.Send(&protocol.Ride{Target: protocol.RidableCar(car.ID)})
			synctest.Wait()
			w.note("drive", w.bot.Drive(client.Forward) == nil)
		}
	}
}

// play returns each bot's log, and the most replicas.
func (p plan) play(t *testing.T, share bool) (logs [][]string, replicas int) {
	synctest.Test(t, func(t *testing.T) {
		p.Server.Rank = func(identity string) int { return int(crc32.ChecksumIEEE([]byte(identity)) >> 1) }
		s, err := refserver.New(p.Server)
		require.NoError(t, err)
		for range p.FirstTick {
			s.Tick()
		}
		group, watchers := client.NewGroup(client.GroupOptions{ShareReplicas: share}), make([]watcher, len(p.Bots))
		for tick := range runTicks {
			for i, bot := range p.Bots {
				w := &watchers[i]
				if tick == bot.Joins {
					options := client.Options{
						Name: fmt.Sprint(i), Group: group, TrainData: world.TrainData(),
						AuditEvery: bot.AuditEvery, RequestTimeout: time.Second, CarEvents: i%2 == 1,
						OnEvent: func(event client.Event) { w.note(event) },
					}
					options.Observe(client.Observer{Tick: w.onTick})
					dialInMemory(&options, s, bot.deliverer())
					w.bot, err = client.Start(p.URL, options)
					require.NoError(t, err)
				} else if tick > bot.Joins {
					w.act(bot.Actions[tick])
				}
				synctest.Wait()
				s.ServeRequests()
				synctest.Wait()
			}
			s.Tick()
			time.Sleep(time.Second / protocol.TicksPerSecond)
			synctest.Wait()
		}
		s.ServeRequests() // a bot may be waiting for its witness
		synctest.Wait()
		for i := range watchers {
			w := &watchers[i]
			w.bot.Close()
			w.note(w.bot.Stats())
			logs = append(logs, w.log)
		}
		require.NoError(t, s.Close())
		replicas = group.PeakReplicas()
	})
	return logs, replicas
}

func TestBotsThatShareSeeWhatTheyWouldAlone(t *testing.T) {
	runs, sharedRuns, desyncRuns := fixture.Size(20, 20, 1000), 0, 0
	for seed := range runs {
		p := rapid.Custom(drawPlan).Example(seed)
		alone, each := p.play(t, false)
		together, shared := p.play(t, true)
		for bot := range alone {
			require.Equal(t, alone[bot], together[bot], "seed %d, bot %d of %+v", seed, bot, p)
		}
		if shared < each {
			sharedRuns++
		}
		if strings.Contains(fmt.Sprint(alone), `"diff":[{`) {
			desyncRuns++
		}
	}
	t.Logf("of %d runs, %d shared a world and %d had a desync with a diff", runs, sharedRuns, desyncRuns)
	assert.Greater(t, sharedRuns, runs/2)
	assert.NotZero(t, desyncRuns)
}

// watchUpToDesync plays a plan without its actions. It returns what each bot saw until its first incident, and when.
func (p plan) watchUpToDesync(t *testing.T, park bool) (logs [][]string) {
	synctest.Test(t, func(t *testing.T) {
		s, err := refserver.New(p.Server)
		require.NoError(t, err)
		group, watchers := client.NewGroup(client.GroupOptions{ShareReplicas: park}), make([]watcher, len(p.Bots))
		for tick := range 2 * runTicks {
			for i, bot := range p.Bots {
				if tick == bot.Joins {
					options := client.Options{Name: fmt.Sprint(i), Group: group, TrainData: world.TrainData()}
					options.Ticks, options.StopOnDesync = runTicks, true
					options.Observe(watchers[i].upToIncident(park))
					dialInMemory(&options, s, bot.deliverer())
					watchers[i].bot, err = client.Start(p.URL, options)
					require.NoError(t, err)
				}
				synctest.Wait()
				s.ServeRequests()
				synctest.Wait()
			}
			s.Tick()
			time.Sleep(time.Second / protocol.TicksPerSecond)
		}
		require.NoError(t, s.Close())
		for i := range watchers {
			watchers[i].bot.Close()
			logs = append(logs, watchers[i].log)
		}
	})
	return logs
}

func (w *watcher) upToIncident(park bool) client.Observer {
	var arrival time.Time
	over := false
	return client.Observer{
		MayPark:  park,
		Received: func(_ protocol.Message, _ int, at time.Time) { arrival = at },
		Tick: func(tick client.Tick) {
			if !over {
				w.note(arrival)
				w.onTick(tick)
			}
		},
		Event: func(event client.Event) {
			if i, is := event.(client.Incident); is && !over {
				over = true
				w.note(i.Kind, i.LastGoodTick, i.FirstBadTick, i.Symptom)
			}
		},
	}
}

func TestParkedBotsSeeWhatTheyWouldAloneAndAwake(t *testing.T) {
	runs, parkedBefore, desyncRuns := fixture.Size(10, 10, 1000), parkedFrames.Load(), 0
	for seed := range runs {
		p := rapid.Custom(drawPlan).Example(seed)
		awake := p.watchUpToDesync(t, false)
		require.Equal(t, awake, p.watchUpToDesync(t, true), "seed %d of %+v", seed, p)
		if strings.Contains(fmt.Sprint(awake), "reconcile.Kind") {
			desyncRuns++
		}
	}
	assert.NotZero(t, desyncRuns)
	assert.Greater(t, parkedFrames.Load()-parkedBefore, int64(runs*runTicks/2))
}
