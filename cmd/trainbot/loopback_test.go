package main

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertOnlyLoopbackHosts asks the first address in a text for a WebSocket, as a browser would under two names.
func assertOnlyLoopbackHosts(t *testing.T, text string, served int) {
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(text)
	for host, want := range map[string]int{"page.example:80": http.StatusForbidden, "localhost:80": served} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address, nil)
		require.NoError(t, err)
		request.Host, request.Close = host, true
		request.Header = http.Header{
			"Origin": {"http://" + host}, "Upgrade": {"websocket"}, "Connection": {"Upgrade"},
			"Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}, "Sec-Websocket-Version": {"13"},
			"Sec-Websocket-Protocol": {"trainbot.v1"},
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, host)
	}
}

func TestWhatListensOnLoopbackAnswersOnlyALoopbackHost(t *testing.T) {
	t.Run("serve", func(t *testing.T) {
		server := spawnTrainbot(t, "serve --listen "+anyPort)
		assertOnlyLoopbackHosts(t, server.await("ws://"), http.StatusSwitchingProtocols)
	})
	t.Run("metrics", func(t *testing.T) {
		load := spawnTrainbot(t, "load --bots 1 --duration 1m --metrics-addr :0")
		assertOnlyLoopbackHosts(t, load.await("metrics at"), http.StatusOK)
	})
	t.Run("the example server", func(t *testing.T) {
		assertOnlyLoopbackHosts(t, startExampleServer(t), http.StatusSwitchingProtocols)
	})
}
