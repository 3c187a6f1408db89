package moddata_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/core/moddata"
)

// read takes #a for the guid that starts with that digit.
func read(changed map[string]string) (*moddata.Data, error) {
	texts := map[string]string{
		"items.json": `{"data": [{"itemGuid": "#1", "name": "Unsorted"},
			{"itemGuid": "#3", "name": "Late", "sortPriority": 100},
			{"itemGuid": "#2", "name": "Tied", "sortPriority": 100.0},
			{"itemGuid": "#4", "name": "First", "sortPriority": -1}],
			"startingItems": [{"itemGuid": "#1"}]}`,
		"blocks.json": "\uFEFF" + `{"data": [{"blockGuid": "#B", "name": "駅", "blockType": "TrainStation", ` +
			`"requiredItems": [{"itemGuid": "#3", "count": 4}]},` +
			"\r\n" + `{"blockGuid": "#a", "name": "Pier", "sortPriority": 5}, {"blockGuid": "#9", "name": "pier"}]}`,
		"research.json": `{"data": [
			{"researchNodeGuid": "#7", "researchNodeName": "Last", "prevResearchNodeGuids": ["#6", "#5"],
				"clearedActions": {"items": [{"guids": ["#B"]}]}},
			{"researchNodeGuid": "#6", "researchNodeName": "Middle", "prevResearchNodeGuids": ["#5", "#7", "#f"]},
			{"researchNodeGuid": "#5", "researchNodeName": "Root",
				"consumeItems": [{"itemGuid": "#1", "itemCount": 2}]}]}`,
	}
	maps.Copy(texts, changed)
	files := fstest.MapFS{}
	for name, text := range texts {
		for _, digit := range "12345679aBf" {
			text = strings.ReplaceAll(text, "#"+string(digit), string(digit)+"0000000-0000-0000-0000-000000000000")
		}
		if text != "" {
			files["m/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return moddata.Read(files, "m")
}

func ids(entries []*moddata.Entry) (all []string) {
	for _, e := range entries {
		all = append(all, fmt.Sprint(e.Name, " ", e.ID))
	}
	return all
}

func TestAStacksLimitIsTheFirstLevelOfItsTableOrItsOwn(t *testing.T) {
	data, err := read(map[string]string{"items.json": `{"data": [
		{"itemGuid": "#1", "stackLevelTableGuid": "#a"}, {"itemGuid": "#2", "maxStack": 7}, {"itemGuid": "#3"}],
		"itemStackLevelTables": [{"tableGuid": "#9", "stackCounts": []}, {"tableGuid": "#a", "stackCounts": [50, 99]}]
	}`})
	require.NoError(t, err)
	for i, want := range []int32{50, 7, 0} {
		assert.Equal(t, want, data.All(moddata.Item)[i].MaxStack)
	}
}

func TestIDsFollowTheGamesRanks(t *testing.T) {
	data, err := read(nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"Unsorted 4", "Late 3", "Tied 2", "First 1"}, ids(data.All(moddata.Item)))
	assert.Equal(t, []string{"駅 3", "Pier 2", "pier 1"}, ids(data.All(moddata.Block)))

	station, err := data.Find("trainstation", moddata.Block)
	require.NoError(t, err)
	assert.EqualValues(t, 4, station.Cost[0].Count)
	research := data.ResearchFor(station)
	assert.Equal(t, []string{"Root 0", "Middle 0", "Last 0"}, ids(research), "a cycle and an unknown guid do no harm")
	assert.EqualValues(t, 2, research[0].Cost[0].Count)

	_, err = data.Find("PIER", moddata.Block)
	assert.ErrorContains(t, err, "give the guid")
	_, err = data.Find("Root", moddata.Block, moddata.Car)
	assert.EqualError(t, err, `the master data has no block or car type called "Root"`)
}

func TestBadMasterDataNamesItsCause(t *testing.T) {
	for cause, text := range map[string]string{
		"m has no items.json":                        "",
		"m/items.json: line 2":                       "{\"data\": [\n,]}",
		"expected an object":                         "[]",
		`no list of entries with the key "itemGuid"`: `{"data": [{"id": 1}]}`,
		`data[0]: "x" is not a guid`:                 `{"data": [{"itemGuid": "x"}]}`,
		"data[1] repeats":                            `{"data": [{"itemGuid": "#1"}, {"itemGuid": "#1"}]}`,
		"cannot be a JSON string":                    `{"data": [{"itemGuid": "#1", "sortPriority": "1"}]}`,
	} {
		_, err := read(map[string]string{"items.json": text})
		assert.ErrorContains(t, err, cause)
	}
}
