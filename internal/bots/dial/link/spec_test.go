package link_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/internal/bots/dial/link"
)

func parse(t require.TestingT, texts ...string) []link.Spec {
	specs, err := link.ParseSpecs(texts)
	require.NoError(t, err)
	return specs
}

func TestSpecs(t *testing.T) {
	const ms = time.Millisecond
	assert.Equal(t, []link.Spec{
		{Name: "net1", Share: 100_000, Latency: 150 * ms, Jitter: 40 * ms, Rate: 65536},
		{Name: "train", Share: 25_000, Freeze: 5 * time.Second, FreezeEvery: time.Minute, CutEvery: 2 * time.Minute},
		{Name: "3g", Share: 250_000, Latency: time.Second, Jitter: 40 * ms, Rate: 65536},
	}, parse(t, "share=10%,latency=150ms,jitter=40ms,rate=64KiB", " Name=Train, share = 2.5 %, freeze=5s / 1m, CUT=2m,",
		"latency=1 s,3G,share=0.25"))

	for text, rate := range map[string]int64{"500B": 500, "1.5kB/s": 1500, "64 kib": 65536, "2Mbit": 250_000,
		"8kbps": 1000, "1MBps": 1e6} {
		assert.Equal(t, rate, parse(t, "rate="+text)[0].Rate, text)
	}
	for _, preset := range link.Presets() {
		spec := parse(t, preset)[0]
		assert.Equal(t, spec, parse(t, spec.String()+",name="+preset)[0])
	}
}

func TestABadSpecNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                            "impairs nothing",
		"share=10%":                   "impairs nothing",
		"latency=0s":                  "impairs nothing",
		"5g":                          "presets 3g, 4g",
		"3g,4g":                       "two presets",
		"latency":                     "needs a value",
		"lag=1s":                      "not one of the keys",
		"cut=1s,cut=2s":               "given twice",
		"3g,name=a b":                 "name must be",
		"latency=150":                 "with its unit",
		"latency=-1s":                 "from 0s to 10s",
		"jitter=1h":                   "from 0s to 10s",
		"cut=0s":                      "from 100ms",
		"3g,share=10":                 "percentage",
		"3g,share=1":                  "percentage",
		"3g,share=0%":                 "to 100%",
		"3g,share=101%":               "to 100%",
		"3g,share=NaN%":               "to 100%",
		"rate=64":                     "with its unit",
		"rate=64kb":                   "bits or bytes",
		"rate=0B":                     "from 16B",
		"rate=99999999999999999999GB": "to 10GiB",
		"freeze=5s":                   "LENGTH/PERIOD",
		"freeze=1m/5s":                "shorter than its period",
		"freeze=5/1m":                 "a length that",
		"freeze=5s/":                  "a period that",
		"3g,name=unimpaired":          "without --net",
	} {
		_, err := link.ParseSpecs([]string{text})
		assert.ErrorContains(t, err, cause, text)
	}
	for cause, texts := range map[string][]string{
		"add up to 110%": {"3g,share=10%", "4g"}, "two groups are called 3g": {"3g,share=1%", "3g,share=1%"},
		"limit is 16": make([]string, 17),
	} {
		_, err := link.ParseSpecs(texts)
		assert.ErrorContains(t, err, cause)
	}
}

func members(specs []link.Spec, seed uint64, bots int) map[string][]int {
	groups := map[string][]int{}
	for index := range bots {
		if spec := link.Assign(specs, seed, index); spec != nil {
			groups[spec.Name] = append(groups[spec.Name], index)
		}
	}
	return groups
}

func TestEachGroupGetsItsShareOfAnyNumberOfBots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(1, 99).Draw(t, "first")
		second := rapid.IntRange(1, 100-first).Draw(t, "second")
		specs := parse(t, fmt.Sprintf("3g,share=%d%%", first), fmt.Sprintf("4g,share=%d%%", second))
		seed, bots := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 300).Draw(t, "bots")
		some, hundred := members(specs, seed, bots), members(specs, seed, 100)
		assert.InDelta(t, float64(bots*first)/100, len(some["3g"]), 1)
		assert.InDelta(t, float64(bots*second)/100, len(some["4g"]), 2)
		assert.Len(t, hundred["3g"], first)
		assert.Len(t, hundred["4g"], second)
	})
}

func TestTheSeedChoosesTheBots(t *testing.T) {
	specs := parse(t, "3g,share=10%")
	assert.Equal(t, members(specs, 1, 50), members(specs, 1, 50))
	assert.NotEqual(t, members(specs, 1, 50), members(specs, 2, 50))
}
