package viewer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func TestADesyncIsOpenedSteppedToAndRead(t *testing.T) {
	incident := recorded.Run(t, recorded.Spec(t, 4, 80, faults.Fault{Name: "speed", Tick: 61})).Incidents[0]
	speed := incident.Diff[slices.IndexFunc(incident.Diff,
		func(d reconcile.Difference) bool { return d.Field == "speed" })]
	train, bad := speed.Train.String(), fmt.Sprint(incident.FirstBadTick)
	const ours, theirs = `[data-field=speed] [data-side=ours]`, `[data-field=speed] [data-side=server]`

	for _, address := range []func(testing.TB, string) string{served, exported} {
		inEachBrowser(t, address(t, incident.Recording), func(t *testing.T, page *tab) {
			assert.Equal(t, bad, page.tick())
			assert.Equal(t, train, page.text("#train-name"))
			assert.Regexp(t, "speed went from .* in tick 61", page.text("#banner .headline"))
			assert.Equal(t, "Verified\nBad hash\nCause\nIncident\nSnapshot", page.text("#timeline-key li"))

			page.press(escape + strings.Repeat(left, int(incident.FirstBadTick-incident.LastGoodTick)))
			assert.Equal(t, "Hashes match", page.text("#hashes"))
			for page.tick() != bad {
				require.NotContains(t, page.text("#hashes"), "differ")
				page.press(right)
			}
			assert.Contains(t, page.text("#hashes"), "Hashes differ")
			assert.Equal(t, train[:8], page.text("#train-list .differs th"))
			page.click("#train-list .differs td")
			assert.Contains(t, page.text("#train-verdict"), "as the cause reproduces it")
			assert.NotEqual(t, page.text(ours), page.text(theirs))

			page.press("]")
			require.Equal(t, fmt.Sprint(*incident.DiffTick), page.tick())
			assert.Contains(t, page.text("#train-verdict"), "by its snapshot")
			assert.Equal(t, string(speed.Local), page.text(ours))
			assert.Equal(t, string(speed.Server), page.text(theirs))
			assert.Contains(t, page.text("#train-events"), "mascon")
			page.waitFor(`[...document.querySelectorAll(".plot path")].filter((path) => ` +
				`path.getAttribute("d")).length == 4`)

			page.waitFor(fmt.Sprintf(`location.hash == "#tick=%d&train=%s"`, *incident.DiffTick, train))
			fields := page.text("#train-fields")
			page.reload()
			assert.Equal(t, fields, page.text("#train-fields"))
		})
	}
}

func TestATraceIsPlayedScrubbedPannedAndFiltered(t *testing.T) {
	inEachBrowser(t, served(t, fixture.Path("traces/train-upsert-delete.jsonl.gz")), playAndFilter)
}

func playAndFilter(t *testing.T, page *tab) {
	assert.Contains(t, page.text("#banner"), "No incident")
	first, whole := page.tick(), page.picture()
	page.press("+")
	zoomed := page.picture()
	page.drag("#map", 50, 50)
	assert.Len(t, slices.Compact([]string{whole, zoomed, page.picture()}), 3)
	page.press("0")
	assert.Equal(t, whole, page.picture())

	page.evaluate(`document.querySelector("#play").click()`) // press would wait for a page that is never done
	page.waitFor(`document.querySelector("#tick").value > ` + first + " + 3")
	page.press(" ")
	played := page.tick()
	page.click("#timeline")
	assert.NotEqual(t, played, page.tick())
	page.press(home)
	assert.Equal(t, first, page.tick())

	var upserts []*protocol.TrainSnapshot
	for _, event := range fixture.LoadTrace(t, "train-upsert-delete").Events {
		if upsert, ok := event.(*protocol.TrainSnapshot); ok {
			upserts = append(upserts, upsert)
		}
	}
	listed := func(keep func(*protocol.TrainSnapshot) bool) {
		t.Helper()
		var ids []string
		for _, upsert := range upserts {
			if tick, seq := upsert.Order(); keep(upsert) {
				ids = append(ids, fmt.Sprint(tick, ",", seq))
			}
		}
		require.NotEmpty(t, ids)
		assert.Equal(t, strings.Join(ids, "\n"), page.text("#event-list .event > .link"))
	}
	page.click("#tab-events")
	page.choose("#event-tag", upserts[0].Tag())
	listed(func(*protocol.TrainSnapshot) bool { return true })
	middle, _ := upserts[len(upserts)/2].Order()
	page.click("#event-last")
	page.press(fmt.Sprint(middle))
	early := func(u *protocol.TrainSnapshot) bool { tick, _ := u.Order(); return tick <= middle }
	listed(early)
	page.choose("#event-train", upserts[0].Subject().String())
	listed(func(u *protocol.TrainSnapshot) bool { return early(u) && u.Subject() == upserts[0].Subject() })
}

func TestTextFromAServerOrAFileStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror=throw(1)><b id=made>`
	records := recorded.Read(t, fixture.Path("recordings/v1/tiny.tbrec"))
	records[0].Header.Bot, records[0].Header.URL = markup, markup
	content, err := os.ReadFile(recorded.Write(t, append(records,
		recording.Record{Kind: recording.KindMessage, Message: &protocol.Unknown{Name: markup}},
		recording.Record{Kind: recording.KindMessage, Message: &protocol.Notification{MessageID: markup + "\u202e"}},
		recording.Record{Kind: recording.KindRefused, Reason: markup, Frame: &recording.Frame{Data: []byte(markup)}},
		recording.Record{Kind: recording.KindDisconnect, Reason: markup},
		recording.Record{Kind: recording.KindIncident,
			Incident: &reconcile.Incident{Kind: markup, Detail: markup, Hint: markup}},
	)))
	require.NoError(t, err)
	inEachBrowser(t, exported(t, recorded.File(t, "a&amp;'b.tbrec", content)), func(t *testing.T, page *tab) {
		assert.Equal(t, "a&amp;'b.tbrec", page.text("#file"))
		assert.Contains(t, page.text("#about"), markup)
		page.click("#tab-events")
		assert.GreaterOrEqual(t, strings.Count(page.text("#event-list"), markup), 5)
		assert.Contains(t, page.text("#event-list"), `\u202e`)
		page.click("#next-incident")
		assert.Contains(t, page.text("#banner"), markup)
		assert.Equal(t, "0", page.evaluate(`document.querySelectorAll("img, #made").length`))
	})
}

func TestAFolderShowsEachFileAsFarAsItGoes(t *testing.T) {
	whole := fixture.Read(t, "recordings/v1/whole-run.tbrec")
	dir := filepath.Dir(recorded.File(t, "a.tbrec", whole[:len(whole)-100]))
	for name, content := range map[string][]byte{"b.tbrec": []byte("hello"),
		"c.tbrec": fixture.Read(t, "recordings/v1/gap-order-only.tbrec")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	inEachBrowser(t, exported(t, dir), func(t *testing.T, page *tab) {
		page.press(end)
		assert.Regexp(t, `damaged: the recording is readable up to byte \d+: it is cut off there; the last tick in it `+
			`is `+page.tick(), page.text("#notices"))
		assert.NotEmpty(t, page.text("#train-fields"))
		page.choose("#file", "1")
		assert.Contains(t, page.text("#banner"), "neither a recording nor a trace")
		page.choose("#file", "2")
		assert.Contains(t, page.text("#banner"), "gap")
		assert.Contains(t, page.text("#map-note"), "Only the order")
	})
}
