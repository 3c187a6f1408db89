package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// badNetwork returns the URL of a proxy that delays, slices, throttles and cuts the connections to another URL.
func badNetwork(t *testing.T, url string) string {
	wire, upstream, _ := strings.Cut(url, "://")
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, wire, "127.0.0.1:0", upstream)
	require.NoError(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	for _, toxic := range []string{
		`{"type": "latency", "attributes": {"latency": 30, "jitter": 25}}`,
		`{"type": "latency", "stream": "upstream", "attributes": {"latency": 20, "jitter": 15}}`,
		`{"type": "slicer", "attributes": {"average_size": 90, "size_variation": 80, "delay": 10}}`,
		`{"type": "bandwidth", "attributes": {"rate": 200}}`,
		`{"type": "limit_data", "attributes": {"bytes": 45000}}`,
		`{"type": "reset_peer", "toxicity": 0.15, "attributes": {"timeout": 100}}`,
	} {
		_, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
		require.NoError(t, err)
	}
	return wire + "://" + proxy.Listen
}

func TestABadNetworkIsNoDesync(t *testing.T) {
	ticks := fixture.Size("400", "400", "12000")
	for _, wire := range []string{"ws", "tcp"} {
		t.Run(wire, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			trainData := filepath.Join(dir, "train.json")
			url := badNetwork(t, serve(t, wire, "--trains", "5", "--write-train-data", trainData))
			// The proxy cuts bots and audits at random, which looks the same as a server that does.
			t.Log(run(t, dir, trainbot(t), "soak", url, "--actions", "--train-data", trainData, "--ticks", ticks,
				"--join-timeout", "1m", "--min-coverage", "0.5", "--audit", "0", "--json", "summary.json"))

			content, err := os.ReadFile(filepath.Join(dir, "summary.json"))
			require.NoError(t, err)
			var summary struct {
				Verdict    string
				Reconnects int
			}
			require.NoError(t, json.Unmarshal(content, &summary))
			assert.Equal(t, "pass", summary.Verdict)
			assert.Positive(t, summary.Reconnects)
		})
	}
}
