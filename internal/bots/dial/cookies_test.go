package dial_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/protocol/wire"
)

func TestEachBotKeepsItsCookiesAndTheProbeSharesTheFirsts(t *testing.T) {
	var newcomers atomic.Int32
	returned := make(chan string, 1)
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.Cookies()) == 0 {
			http.SetCookie(w, &http.Cookie{Name: "node", Value: fmt.Sprint(newcomers.Add(1))})
		}
		returned <- r.Header.Get("Cookie")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer balancer.Close()
	plan, err := dial.New(dial.Config{URL: strings.Replace(balancer.URL, "http", "ws", 1)})
	require.NoError(t, err)
	var first, second, probe client.Options
	run := plan.NewRun()
	run.Attach(0, &first)
	run.Attach(1, &second)
	run.AttachProbe("first", &probe)

	var cookies []string
	for _, options := range []*client.Options{&first, &second, &second, &first, &probe} {
		_, err := options.Dial(context.Background(), wire.Address{})
		require.Error(t, err)
		cookies = append(cookies, <-returned)
	}
	assert.Equal(t, []string{"", "", "node=2", "node=1", "node=1"}, cookies)
}
