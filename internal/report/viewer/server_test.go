package viewer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report/viewer"
)

func TestTheViewerListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{"0", ":0", "localhost", "127.0.0.1:0", "http://localhost:0/"} {
		listener, err := viewer.Listen(address)
		require.NoError(t, err, address)
		assert.Regexp(t, `^127\.0\.0\.1:\d+$`, listener.Addr().String())
		require.NoError(t, listener.Close())
	}
	for _, address := range []string{"0.0.0.0:0", "[::]:0"} {
		_, err := viewer.Listen(address)
		assert.ErrorContains(t, err, "not a loopback address")
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	inputs, err := playback.Inputs(fixture.Path("recordings/v1"), playback.Options{})
	require.NoError(t, err)
	handler, err := viewer.NewServer(inputs, playback.Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, handler.Close()) }()
	status := func(host, path string) int {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil),
			httptest.NewRecorder()
		request.Host = host
		handler.ServeHTTP(answer, request)
		return answer.Code
	}
	for _, file := range inputs {
		assert.Equal(t, http.StatusOK, status("localhost:1", "/api/overview?file="+file.Name),
			"more files than stay open")
	}
	assert.Equal(t, http.StatusForbidden, status("viewer.invalid", "/api/overview"))
	for _, path := range []string{"overview?file=other", "overview?stamp=1", "frame?tick=-1", "cause?incident=9",
		"events?train=x", "series?first=0&last=9"} {
		assert.Equal(t, http.StatusBadRequest, status("[::1]:1", "/api/"+path+"&file="+inputs[0].Name), path)
	}
}

func TestThePageOfALongRecordingHoldsTheTicksAroundItsIncident(t *testing.T) {
	spec := recorded.Spec(t, 300, 260, faults.Fault{Name: "speed", Tick: 201})
	incident := recorded.Run(t, spec).Incidents[0]
	inputs := []playback.Input{{Path: spec.RecordTo}}
	_, notes, err := viewer.Export(inputs, playback.Options{}, nil)
	require.NoError(t, err)
	require.Len(t, notes, 1)
	var first, last uint32
	_, err = fmt.Sscanf(notes[0], spec.RecordTo+": this page holds ticks %d to %d of", &first, &last)
	require.NoError(t, err, notes[0])
	assert.True(t, 0 < first && first < incident.LastGoodTick && *incident.DiffTick <= last, notes[0])

	_, _, err = viewer.Export(inputs, playback.Options{}, &playback.Range{First: 900, Last: 999})
	assert.ErrorContains(t, err, "the file covers ticks 0 to 260")
}
