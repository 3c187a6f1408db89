package moddata

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
)

// MaxFileBytes bounds each file of a master folder.
const MaxFileBytes = 16 << 20

// ErrIncomplete is why a folder without items or blocks cannot be read.
var ErrIncomplete = errors.New("building needs the mod's whole master folder")

// sources says where each kind is, and by which key its entries are told from others.
var sources = []struct {
	kind      Kind
	file, key string
	required  bool
}{
	{Item, "items.json", "itemGuid", true},
	{Block, "blocks.json", "blockGuid", true},
	{Car, "train.json", "trainCarGuid", false},
	{Research, "research.json", "researchNodeGuid", false},
	{Tool, "buildMenu.json", "connectToolGuid", false},
}

// entryJSON has the keys of every kind.
type entryJSON struct {
	Name             string          `json:"name"`
	ResearchNodeName string          `json:"researchNodeName"`
	BlockType        string          `json:"blockType"`
	ToolType         string          `json:"toolType"`
	SortPriority     *float64        `json:"sortPriority"`
	RequiredItems    []stackJSON     `json:"requiredItems"`
	ConsumeItems     []stackJSON     `json:"consumeItems"`
	Prerequisites    []protocol.GUID `json:"prevResearchNodeGuids"`
	ClearedActions   json.RawMessage `json:"clearedActions"`
	MaxStack         float64         `json:"maxStack"`
	StackTable       string          `json:"stackLevelTableGuid"`
	LengthPerUnit    float64         `json:"lengthPerUnit"`
	BlockParam       struct {
		LongestTrack float64 `json:"maxConnectableRailLength"`
	} `json:"blockParam"`
}

// stackTableJSON has an item's limit for each level of research.
type stackTableJSON struct {
	GUID   string    `json:"tableGuid"`
	Counts []float64 `json:"stackCounts"`
}

type stackJSON struct {
	Item      protocol.GUID `json:"itemGuid"`
	Count     *float64      `json:"count"`
	ItemCount *float64      `json:"itemCount"`
}

// Read reads a master folder.
func Read(files fs.FS, dir string) (*Data, error) {
	d := &Data{byGUID: map[key]*Entry{}}
	for _, source := range sources {
		name := path.Join(dir, source.file)
		text, err := userfile.ReadText(files, name, MaxFileBytes)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !source.required:
			continue
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s has no %s: %w", dir, source.file, ErrIncomplete)
		case err != nil:
			return nil, err
		}
		if err := d.add(source.kind, source.key, []byte(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if source.required && len(d.All(source.kind)) == 0 {
			return nil, fmt.Errorf("%s has no list of entries with the key %q", name, source.key)
		}
	}
	// The bytes of a guid sort as its lowercase text does.
	for _, kind := range []Kind{Item, Block} {
		ranked := d.All(kind)
		slices.SortFunc(ranked, func(a, b *Entry) int {
			return cmp.Or(cmp.Compare(a.sortPriority, b.sortPriority), bytes.Compare(a.GUID[:], b.GUID[:]))
		})
		for i, e := range ranked {
			e.ID = int32(i + 1)
		}
	}
	return d, nil
}

// add takes the objects that have guidKey from the list "data", or failing that from each list at the top of the file.
func (d *Data) add(kind Kind, guidKey string, text []byte) error {
	var lists map[string]json.RawMessage
	if err := json.Unmarshal(text, &lists); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return errors.New(`expected an object, as in {"data": [...]}`)
	}
	var stackTables []stackTableJSON
	if list := lists["itemStackLevelTables"]; list != nil {
		if err := json.Unmarshal(list, &stackTables); err != nil {
			return fmt.Errorf("itemStackLevelTables: %w", plainly(err))
		}
	}
	names := slices.Sorted(maps.Keys(lists))
	if lists["data"] != nil {
		names = []string{"data"} // any other list only refers to this one
	}
	for _, name := range names {
		var list []json.RawMessage
		_ = json.Unmarshal(lists[name], &list) // what is no list has no entries
		for i, object := range list {
			var keys map[string]json.RawMessage
			_ = json.Unmarshal(object, &keys) // what is no object has no keys
			if keys[guidKey] == nil {
				continue
			}
			e, from := &Entry{Kind: kind}, entryJSON{}
			if err := cmp.Or(json.Unmarshal(keys[guidKey], &e.GUID), json.Unmarshal(object, &from)); err != nil {
				return fmt.Errorf("%s[%d]: %w", name, i, plainly(err))
			}
			if d.Get(kind, e.GUID) != nil {
				return fmt.Errorf("%s[%d] repeats the %s %s", name, i, guidKey, e.GUID)
			}
			from.fill(e, stackTables)
			d.entries, d.byGUID[key{kind, e.GUID}] = append(d.entries, e), e
		}
	}
	return nil
}

func plainly(err error) error {
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", cmp.Or(misfit.Field, "its guid"), misfit.Value)
	}
	return err
}

var guidForm = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

func (from entryJSON) fill(e *Entry, stackTables []stackTableJSON) {
	for _, table := range stackTables {
		if strings.EqualFold(table.GUID, from.StackTable) && len(table.Counts) > 0 {
			from.MaxStack = table.Counts[0]
		}
	}
	e.MaxStack = int32(max(0, min(from.MaxStack, math.MaxInt32)))
	e.MetresPerUnit, e.LongestTrack = max(0, from.LengthPerUnit), from.BlockParam.LongestTrack
	e.Name = strings.TrimSpace(cmp.Or(from.Name, from.ResearchNodeName, e.GUID.String()))
	if e.Kind == Item {
		e.sortPriority = *cmp.Or(from.SortPriority, new(math.Inf(1)))
	}
	e.Type, e.Needs = cmp.Or(from.BlockType, from.ToolType), from.Prerequisites
	for _, stack := range slices.Concat(from.RequiredItems, from.ConsumeItems) {
		count := *cmp.Or(stack.Count, stack.ItemCount, new(-1.0))
		e.Cost = append(e.Cost, Stack{stack.Item, int32(max(-1, min(math.Ceil(count), math.MaxInt32)))})
	}
	// Each type of action has keys of its own, and all that matters here is what it names.
	for _, text := range guidForm.FindAll(from.ClearedActions, -1) {
		id, _ := protocol.ParseGUID(string(text))
		e.Unlocks = append(e.Unlocks, id)
	}
}
