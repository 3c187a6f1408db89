package main

import (
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/dev/fixture"
)

// tokenFile writes credentials for so many bots.
func tokenFile(t *testing.T, bots int) (path string, tokens []string) {
	text := "user,token\n"
	for i := range bots {
		tokens = append(tokens, fmt.Sprintf("Zq7%02dxKw9/vR+t4=", i))
		text += fmt.Sprintf("player%d,%s\n", i, tokens[i])
	}
	path = filepath.Join(t.TempDir(), "tokens.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path, tokens
}

func TestEachBotSendsItsOwnCredentialsAndEveryHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var upgrades collected[string]
		url, _ := gateway{refuse: func(_ http.ResponseWriter, r *http.Request) bool {
			upgrades.add(strings.Join([]string{r.Host, r.URL.Path, r.FormValue("t"), r.Header.Get("X-User"),
				r.Header.Get("Sec-WebSocket-Protocol")}, " "))
			return false
		}}.start(t)
		path, tokens := tokenFile(t, 2)
		summarised(t, "load %s --bots 2 --ticks 5 --name-prefix p --credentials %s --header X-User:{USER} "+
			"--header Host:lobby.test --header Sec-WebSocket-Protocol:ticket.{name}",
			url+"/seat/{bot}?t={token}", path).requirePass(t)
		got := slices.Sorted(slices.Values(upgrades.all()))
		require.Len(t, got, 2)
		for i, upgrade := range got {
			const want = `^lobby.test /seat/%[1]d \Q%[2]s\E player%[1]d .+,ticket.p-%[1]d$`
			assert.Regexp(t, fmt.Sprintf(want, i, tokens[i]), upgrade)
		}
	})
}

func TestARefusalIsShownAndCountedAndRetryAfterIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials collected[time.Time]
		url, _ := gateway{refuse: func(w http.ResponseWriter, _ *http.Request) bool {
			first := dials.add(time.Now()) == 1
			if first {
				w.Header().Set("Retry-After", "1")
				http.Error(w, "slow down", http.StatusTooManyRequests)
			}
			return first
		}}.start(t)
		o := summarised(t, "load %s --bots 1 --ticks 5", url)
		at := dials.all()
		require.Len(t, at, 2)
		assert.GreaterOrEqual(t, at[1].Sub(at[0]), time.Second)
		assert.Equal(t, []connections.Refusal{{Status: 429, Body: "slow down", RetryAfterSeconds: 1, Count: 1}},
			o.Network.Refusals)
		assert.EqualValues(t, 1, o.Metrics["errors{http}"].Count)
		assert.Contains(t, o.stderr, "1 time with HTTP 429 Too Many Requests")
	})
}

func TestACloseCodeAndReasonAreShownAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var closes collected[bool]
		url, _ := gateway{forward: func(bot *websocket.Conn, _ *http.Request, n int, frame []byte) []byte {
			if n == 8 && closes.add(true) <= 2 {
				_ = bot.Close(4008, "quota used up")
			}
			return frame
		}}.start(t)
		o := summarised(t, "load %s --bots 1 --ticks 30", url)
		assert.Equal(t, []connections.Close{{Code: 4008, Reason: "quota used up", Count: 2}}, o.Network.Closes)
		assert.Contains(t, o.stderr, "2 times with code 4008: quota used up")
	})
}

func TestABotThatLeavesSendsACloseFrame(t *testing.T) {
	for _, flags := range []string{"--ticks 5", "--duration 1s --churn 200ms", "--ticks 5 --net latency=20ms"} {
		synctest.Test(t, func(t *testing.T) {
			var ends collected[error]
			url, wait := gateway{ended: func(err error) { ends.add(err) }}.start(t)
			summarised(t, "load %s --bots 2 "+flags, url).requirePass(t)
			wait()
			require.GreaterOrEqual(t, len(ends.all()), 2)
			for _, err := range ends.all() {
				assert.Equal(t, websocket.StatusNormalClosure, websocket.CloseStatus(err), "%s: %v", flags, err)
			}
		})
	}
}

func TestAChurningBotIsNeverRefusedAsItself(t *testing.T) {
	for _, wire := range []string{"ws", "tcp"} {
		t.Run(wire, func(t *testing.T) {
			run := simulated
			if fixture.Long {
				run = summarised // real sockets try more orders of a leave and the next join
			}
			o := run(t, "load --bots 20 --trains 2 --churn 300ms --wire %s --duration %s", wire,
				fmt.Sprint(sized(2, 30), "s"))
			assert.Greater(t, o.Metrics["join_time"].Count, int64(20))
			assert.Zero(t, o.Metrics["errors"].Count, o.stderr)
		})
	}
}

// inCommonForms rewrites a decoded value as encoders in other languages would write it by default.
func inCommonForms(value any, guidTag uint64) any {
	switch v := value.(type) {
	case []any:
		list := []byte{0x9f}
		for _, item := range v {
			encoded, _ := cbor.Marshal(inCommonForms(item, guidTag))
			list = append(list, encoded...)
		}
		return cbor.RawMessage(append(list, 0xff))
	case []byte:
		chunk, _ := cbor.Marshal(v)
		return cbor.Tag{Number: guidTag, Content: cbor.RawMessage(slices.Concat([]byte{0x5f}, chunk, []byte{0xff}))}
	case uint64:
		return cbor.Tag{Number: 2, Content: new(big.Int).SetUint64(v).FillBytes(make([]byte, 8))}
	case nil:
		return cbor.RawMessage{0xf7}
	}
	return value
}

func TestAServerMayWriteEveryCommonFormOfCBOR(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, tag := range []uint64{37, 64} {
			url, _ := gateway{forward: func(_ *websocket.Conn, _ *http.Request, _ int, frame []byte) []byte {
				var message any
				assert.NoError(t, cbor.Unmarshal(frame, &message))
				frame, err := cbor.Marshal(inCommonForms(message, tag))
				assert.NoError(t, err)
				return frame
			}}.start(t)
			assert.Positive(t, summarised(t, "load %s --bots 1 --ticks 10", url).requirePass(t).Verified)
		}
	})
}

func TestBotsGoThroughTheProxyOfTheEnvironment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		behind := serve(t, fiveTrains, 20, anyPort)
		var asked collected[string]
		proxy := newWebServer(t, func(w http.ResponseWriter, r *http.Request) {
			asked.add(r.Method + " " + r.Host)
			address := strings.Trim(strings.TrimPrefix(behind.ws, "ws:"), "/")
			server, err := network.Dial(new(net.Dialer), t.Context(), "tcp", address)
			if !assert.NoError(t, err) {
				return
			}
			bot, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(bot, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, bot); _ = server.Close() }()
			_, _ = io.Copy(bot, server)
			_ = bot.Close()
		})
		proxy.Start()
		t.Setenv("HTTP_PROXY", strings.Replace(proxy.URL, "//", "//me:hunter2@", 1))
		t.Setenv("NO_PROXY", "other.test")
		o := summarised(t, "load ws://game.test:8080 --bots 1 --ticks 5 --header Host:localhost").requirePass(t)
		assert.Equal(t, []string{"CONNECT game.test:8080"}, asked.all())
		assert.Equal(t, proxy.URL+" (from HTTP_PROXY)", o.Network.Proxy)
		assert.NotContains(t, o.stdout+o.stderr, "hunter2")
	})
}

func TestABadNetworkFlagExitsTwoAndNamesTheCause(t *testing.T) {
	tokens, _ := tokenFile(t, 2)
	pki := newCertificates(t)
	files := strings.NewReplacer("TOKENS", tokens, "PKI", pki)
	for line, cause := range map[string]string{
		"load --bots 3 --credentials TOKENS --header A:{token}":                  "too few rows",
		"load --stage 1s:1 --stage 1s:3 --credentials TOKENS --header A:{token}": "too few rows",
		"play two-drivers --credentials TOKENS --header A:{token}":               "too few rows",
		"load --bots 2 --credentials TOKENS --header A:{key}":                    "no column is called key",
		"load --bots 2 --credentials TOKENS":                                     "nothing uses this file",
		"load --credentials nowhere.csv --header A:{token}":                      "nowhere.csv",
		"load --header A:{token}":                                                "without --credentials",
		"load --header Sec-WebSocket-Key:x":                                      "cannot be sent",
		"load --wire tcp --header A:b":                                           "no headers",
		"load --cert=":                                                           "--cert is empty",
		"load --key PKI/client.key":                                              "goes with --cert",
		"load --cert PKI/client.pem":                                             "needs --key",
		"load --cert TOKENS":                                                     "not a PEM file",
		"load --cert PKI/client.pem --key PKI/server.key":                        "does not match",
		"load --net latency=150":                                                 "with its unit",
		"load --net share=110%,rate=1KiB":                                        "to 100%",
		"load --net 3g,share=60% --net 4g,share=60%":                             "add up to 120%",
		"load --net 5g":                                                          "presets",
		"load --net 3g --threshold tick_gap{group=4g}:max<1s":                    "no group of bots is called",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = files.Replace(args[i])
		}
		o := runUntil(t.Context(), io.Discard, append(args, "--out", t.TempDir()))
		assert.Equal(t, 2, o.code, line)
		assert.Contains(t, o.stderr, cause, line)
	}
}
