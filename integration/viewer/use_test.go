package viewer_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/protocol"
)

// gamesDesync records a stream of the game's own server logic, in which a train's way is cut.
func gamesDesync(t *testing.T) (path string, incident result.Incident) {
	stream, path := streams.Load(t, "cut"), filepath.Join(t.TempDir(), "cut.tbrec")
	synctest.Test(t, func(t *testing.T) {
		server := stream.Serve(t, 1, protocol.TicksPerSecond)
		incident = recorded.Run(t, engine.Spec{
			Target: engine.Target{URL: streams.URL}, Shape: engine.Ramp(0, 1, 0), RecordTo: path,
			Bot: client.Options{TrainData: stream.Data, Ticks: 370, Dial: server.Dial},
		}).Incidents[0]
	})
	require.Equal(t, stream.Rule, incident.Cause.Rule)
	return path, incident
}

func TestTheGamesDesyncIsExploredWithoutAFight(t *testing.T) {
	path, incident := gamesDesync(t)
	train, bad := incident.Cause.Train.String(), fmt.Sprint(incident.FirstBadTick)
	inEachBrowser(t, served(t, path), func(t *testing.T, page *tab) {
		assert.Contains(t, page.text("#banner"), "Rule game/auto-run-gave-up")
		assert.Equal(t, bad, page.tick())
		page.photograph("game")
		assert.Regexp(t, `^[12]\d\d m `, page.evaluate(`document.querySelector("#map").ariaLabel`), "a close-up")

		page.click("#compared button")
		assert.Equal(t, fmt.Sprint(*incident.DiffTick), page.tick())
		assert.Contains(t, page.text("#train-fields"), string(incident.Diff[0].Server))
		page.back()
		assert.Equal(t, bad, page.tick())

		page.choose("#rate", "4")
		page.press(left)
		assert.Equal(t, fmt.Sprint(incident.FirstBadTick-1), page.tick(), "keys work after a choice in a list")
		assert.Equal(t, "4", page.evaluate(`document.querySelector("#rate").value`))

		page.drag(".plot svg", 140)
		inOneMove := page.tick()
		page.press("i")
		page.drag(".plot svg", 130, 5, 3, 2)
		assert.Equal(t, inOneMove, page.tick(), "a plot stands still under the pointer")

		page.press(escape)
		page.click("#train-search")
		page.press("Train " + train[:8] + enter)
		assert.Equal(t, train, page.text("#train-name"))

		filterAndReload(t, page, train)
	})
}

func filterAndReload(t *testing.T, page *tab, train string) {
	const theme = `document.documentElement.style.colorScheme`
	page.click("#tab-events")
	page.choose("#event-tag", new(protocol.TickDiffBundle).Tag())
	page.choose("#event-train", train)
	page.click("#theme")
	page.waitFor(`location.hash.includes("&of=")`)
	events, chosen := page.text("#event-list"), page.evaluate(theme)
	page.reload()
	assert.Equal(t, events, page.text("#event-list"))
	assert.Equal(t, chosen, page.evaluate(theme))
	page.evaluate("localStorage.clear()")
	page.back()
	assert.Empty(t, page.evaluate(`document.querySelector("#event-tag").value`))
}

func TestTheEventsNearATickReachIt(t *testing.T) {
	spec := recorded.Spec(t, 500, 70)
	recorded.Run(t, spec)
	inEachBrowser(t, served(t, spec.RecordTo)+"#tick=59&tab=events", func(t *testing.T, page *tab) {
		assert.Contains(t, page.text("#event-list [aria-current=true] > .link"), "59,")
		page.photograph("events")
	})
}

func TestATrainsEventsTakeInItsRidersAndItsPlacing(t *testing.T) {
	spec := recorded.Spec(t, 2, 900)
	spec.Behaviours = []behaviour.Behaviour{new(behaviour.RandomPlay).Behaviour}
	recorded.Run(t, spec)
	inEachBrowser(t, served(t, spec.RecordTo)+"#tab=events&ticks=:", func(t *testing.T, page *tab) {
		for _, tag := range []string{new(protocol.RidingState).Tag(), new(protocol.PlaceCar).Tag()} {
			page.choose("#event-train", "")
			page.choose("#event-tag", tag)
			named, err := strconv.Atoi(page.evaluate(`document.querySelectorAll("#event-list div .link").length`))
			require.NoError(t, err)
			require.GreaterOrEqual(t, named, 2, page.text("#event-list"))
			page.choose("#event-train", page.evaluate(`document.querySelector("#event-list div .link").title.slice(6)`))
			assert.Regexp(t, `(?s)took seat.*left a seat|place a car.*reply`, page.text("#event-list"))
		}
	})
}
