package viewer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report/viewer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// wholeRun records four trains, and returns the file.
func wholeRun(t *testing.T, ticks uint32, planted ...faults.Fault) string {
	spec := recorded.Spec(t, 4, ticks, planted...)
	recorded.Run(t, spec)
	return spec.RecordTo
}

func TestAGapIsOnlyAGap(t *testing.T) {
	path := wholeRun(t, 120, faults.Fault{Name: "skip-id", Tick: 60})
	inEachBrowser(t, served(t, path), func(t *testing.T, page *tab) {
		assert.Equal(t, "gap", page.text("#banner .badge b"))
		assert.NotContains(t, page.text("#hashes, #timeline-key"), "differ")
		assert.NotContains(t, page.text("#timeline-key"), "Bad hash")
		page.click("#tab-train")
		page.press(right + right)
		assert.Contains(t, page.text("#train-list"), "lies in a gap")
		assert.Equal(t, page.text("#train-list"), page.text("#map-note"))
		page.photograph("gap")
	})
}

func TestEachCauseOfOneDesyncHasItsLinkAndAKnownOneStandsApart(t *testing.T) {
	planted := []faults.Fault{{Name: "mascon", Tick: 61}, {Name: "silent-car", Tick: 62}}
	incidents := recorded.Run(t, recorded.Spec(t, 4, 100, planted...)).Incidents
	require.Len(t, incidents, 2)
	path := incidents[0].Recording
	url := exported(t, path)
	inEachBrowser(t, url, func(t *testing.T, page *tab) {
		for _, i := range incidents {
			page.visit(fmt.Sprintf("%s#incident=%d:%s", url, i.FirstBadTick, i.Cause.Rule))
			assert.Contains(t, page.text("#banner .headline"), i.Cause.Text[1:])
			assert.Equal(t, i.Cause.Train.String(), page.text("#train-name"))
			assert.Contains(t, page.text("#train-verdict"), "Differs from the server")
			page.click("#tab-incident")
			assert.Contains(t, page.text("#cause"), i.Cause.When[1:])
			assert.Contains(t, page.text("#example"), "speed"+string(i.Cause.Example.Before["speed"]))
			assert.Contains(t, page.text("#example table:last-child"), i.Cause.Field)
		}
		page.evaluate(`document.querySelector("#example").scrollIntoView()`)
		page.photograph("causes")
		page.click("#next-incident")
		page.reload()
		assert.Contains(t, page.text("#all-incidents [aria-current=true]"), incidents[0].Cause.Rule)

		page.visit(exportedWith(t, path, playback.Options{Known: []string{incidents[0].Cause.Rule}}, nil))
		assert.Contains(t, page.text("#banner"), incidents[1].Cause.Rule)
		page.click("#tab-incident")
		assert.NotContains(t, page.text("#all-incidents"), incidents[0].Cause.Rule)
		page.click("#known-bugs button")
		assert.Equal(t, "known mismatch", page.text("#banner .badge b"))
		page.photograph("known")
	})
}

func TestAGuessIsNeverTheHeadline(t *testing.T) {
	planted := faults.Fault{Name: "hash-before-events", Tick: 20}
	spec := recorded.Spec(t, 4, 400, planted)
	spec.Bot.StopOnDesync = true
	incident := recorded.Run(t, spec).Incidents[0]
	require.NotEmpty(t, incident.Cause.Guess)
	inEachBrowser(t, exported(t, incident.Recording)+"#tab=incident", func(t *testing.T, page *tab) {
		assert.NotContains(t, page.text("#banner .headline"), incident.Cause.Guess[1:])
		assert.Contains(t, page.text("#banner"), "Only a guess: "+incident.Cause.Guess)
		assert.Contains(t, page.text("#cause i"), incident.Cause.Guess[1:])
		page.photograph("guess")
	})
}

func TestATappedSessionShowsWhatItsClientDid(t *testing.T) {
	records := recorded.Read(t, wholeRun(t, 60))
	records[0].Header.Bot, records[0].Header.Client = "session-1", true
	resync := recording.Record{Kind: recording.KindRequest, Frame: &recording.Frame{
		Tag: new(protocol.GetTrainSnapshots).Tag(), Size: 1,
	}}
	at := slices.IndexFunc(records, func(r recording.Record) bool {
		bundle, ok := r.Message.(*protocol.TickDiffBundle)
		return ok && bundle.ServerTick == 42
	})
	path := recorded.Write(t, slices.Insert(records, at, resync))
	inEachBrowser(t, served(t, path), func(t *testing.T, page *tab) {
		assert.Contains(t, page.text("#about"), "session-1, a game client")
		assert.Contains(t, page.text("#banner"), "session-1 resynced after tick 40 although its stream was right")
		assert.Equal(t, "40", page.tick())
		assert.Contains(t, page.text("#timeline-key"), "Client")
	})
}

func TestAFileThatIsCutBeforeItsFirstStateSaysSo(t *testing.T) {
	whole := fixture.Read(t, "recordings/v2/speed.tbrec")
	first := recorded.Read(t, fixture.Path("recordings/v2/speed.tbrec"))[1].Offset
	inEachBrowser(t, exported(t, recorded.File(t, "cut.tbrec", whole[:first+20])), func(t *testing.T, page *tab) {
		assert.Contains(t, page.text("#map-note"), "damaged before its first state")
		assert.Regexp(t, `^tick \d+$`, page.text("#banner .badge span"))
		page.photograph("cut")
	})
}

func TestAPageThatOutlivesItsServerShowsNothingFalse(t *testing.T) {
	own, other := handlerOf(t, wholeRun(t, 60)), handlerOf(t, wholeRun(t, 80))
	var current atomic.Pointer[viewer.Server]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := current.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	current.Store(own)
	inEachBrowser(t, server.URL+"/", func(t *testing.T, page *tab) {
		defer current.Store(own)
		page.press("t")
		for notice, handler := range map[string]*viewer.Server{"does not answer": nil, "no longer serves": other} {
			require.NotEmpty(t, page.text("#train-fields"))
			current.Store(handler)
			page.press(right)
			assert.Contains(t, page.text("#notices"), notice)
			assert.Empty(t, page.text("#train-fields *, #hashes *"))
			current.Store(own)
			page.press(right)
			assert.Empty(t, page.text("#notices"))
		}
	})
}

func TestALinkToWhatIsNotThereSaysSo(t *testing.T) {
	url := served(t, fixture.Path("recordings/v2"))
	inEachBrowser(t, url+"#file=gone.tbrec&tick=3", func(t *testing.T, page *tab) {
		assert.Contains(t, page.text("#notices"), "gone.tbrec, which is not here. This is speed.tbrec")
		page.visit(url + "#tick=99999&part=7&train=00000000&incident=5:ids&tag=none")
		for _, miss := range []string{"tick 99999", "part 7", "train 00000000", "incident 5:ids", "tag none"} {
			assert.Contains(t, page.text("#notices"), miss)
		}
		assert.Empty(t, page.text("#train-name"))
	})
}

func TestAPageKeepsEveryCauseAndOpensWithinItsTicks(t *testing.T) {
	var planted []faults.Fault
	for n := range uint32(12) { // far apart, since a bot backs off after a quick repeat
		planted = append(planted, faults.Fault{Name: "speed", Tick: 41 + 240*n})
	}
	path := wholeRun(t, 2800, planted...)
	url := exportedWith(t, path, playback.Options{}, &playback.Range{First: 850, Last: 950})
	signed := recorded.Run(t, recorded.Spec(t, 4, 200, faults.Fault{Name: "hash-signed", Tick: 20})).Incidents[0]
	inEachBrowser(t, url, func(t *testing.T, page *tab) {
		assert.Equal(t, "850", page.tick())
		assert.Empty(t, page.text("#map-note, #to-incident"))
		assert.Contains(t, page.text("#banner .badge"), "not in this page")
		page.click("#tab-incident")
		assert.Equal(t, 12, strings.Count(page.text("#all-incidents"), "silent_change/speed"))
		page.photograph("excerpt")

		page.visit(exported(t, signed.Recording))
		assert.Equal(t, "protocol", page.text("#banner .badge b"))
		assert.Contains(t, page.text("#banner"), signed.Cause.Rule)
	})
}
