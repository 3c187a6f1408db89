package action

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/core/moddata"
	reference "example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

// The types in the game's master data.
const (
	PierType    = "TrainRail"
	StationType = "TrainStation"
	toolType    = "rail"
)

// Mod is the master data that building takes its ids from. The reference server needs none.
type Mod struct {
	Data *moddata.Data
	// Missing is why a folder that was given has none.
	Missing error
}

var errNoMod = errors.New("this step takes ids from the server's master data; pass the mod folder with --train-data")

// masterData falls back on the reference server's, if that is what the bot has joined. It may be nil.
func (p *Player) masterData() *moddata.Data {
	if p.Mod.Data == nil && p.World().Data().Text() == reference.TrainData().Text() {
		return reference.Master()
	}
	return p.Mod.Data
}

// find looks up a name, a guid or a type.
func (p *Player) find(text string, kinds ...moddata.Kind) (*moddata.Entry, error) {
	data := p.masterData()
	if data == nil {
		return nil, cmp.Or(p.Mod.Missing, errNoMod)
	}
	entry, err := data.Find(text, kinds...)
	if unknown, ok := errors.AsType[*moddata.NotFoundError](err); ok && len(unknown.Known) > 0 {
		err = fmt.Errorf("%w; %s", err, yamlfile.Suggest(text, unknown.Known))
	}
	return entry, err
}

// placement fetches the world's blocks too, since they show how the server numbers the facings.
func (p *Player) placement(a Action) (placement protocol.Placement, standing *protocol.WorldData, err error) {
	block, err := p.find(cmp.Or(a.Type, PierType), moddata.Block)
	if err != nil {
		return placement, nil, err
	}
	standing, err = ask[*protocol.WorldData](p, new(protocol.GetWorldData))
	if err != nil {
		return placement, nil, err
	}
	placement.Position, placement.Direction = a.At, standing.Numbered(a.Facing)
	placement.Block = protocol.BlockID(block.ID)
	if block.Type == PierType || a.Verb == Pier {
		placement.RailDirection = new(a.Facing.Vector())
	}
	return placement, standing, nil
}

var denials = map[string]Refusal{protocol.DeniedBlockLocked: ErrLocked, protocol.DeniedBlockCost: ErrItemsShort}

// placeBlock has no reply to go by, so it looks at the world's blocks before and after.
func (p *Player) placeBlock(a Action) error {
	placement, before, err := p.placement(a)
	if err != nil {
		return err
	}
	if _, taken := before.At(a.At); taken {
		return ErrNotPlaced
	}
	p.denied = ""
	if err := p.send(&protocol.PlaceBlocks{Placements: []protocol.Placement{placement}}); err != nil {
		return err
	}
	after, err := ask[*protocol.WorldData](p, new(protocol.GetWorldData))
	if err != nil {
		return err
	}
	if block, _ := after.At(a.At); block.ID != placement.Block {
		return cmp.Or(denials[p.denied], ErrNotPlaced)
	}
	return nil
}

func (p *Player) pier(a Action) error {
	from, fromErr := p.node(a.From)
	tool, toolErr := p.tool(a)
	if err := cmp.Or(fromErr, toolErr); err != nil {
		return err
	}
	pier, _, err := p.placement(a)
	if err != nil {
		return err
	}
	request := &protocol.ConnectWithPier{FromNodeID: from.ID, FromGUID: from.GUID, Pier: pier, Tool: tool}
	reply, err := ask[*protocol.PierReply](p, request)
	if err == nil {
		p.result.Node = int(reply.NodeID)
	}
	return err
}

func (p *Player) research(name string) error {
	research, err := p.find(name, moddata.Research)
	if err != nil {
		return err
	}
	return p.send(&protocol.CompleteResearch{Research: research.GUID})
}

func (p *Player) unlock(names []string) error {
	for _, name := range names {
		entry, err := p.find(name, moddata.Block, moddata.Car, moddata.Tool)
		if err == nil {
			err = p.unlockEntry(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unlockEntry pays for and completes the research that leads to an entry. Some of it may be done already, which the
// game refuses with no reason, so only the outcome counts.
func (p *Player) unlockEntry(entry *moddata.Entry) error {
	if err := p.checkUnlocked(entry); !errors.Is(err, ErrLocked) {
		return err
	}
	needed := p.masterData().ResearchFor(entry)
	if needed == nil {
		return fmt.Errorf("the %s %q is locked, and no research in the master data unlocks it", entry.Kind, entry.Name)
	}
	for _, research := range needed {
		if err := p.giveCost(research, 1); err != nil {
			return err
		}
		err := p.send(&protocol.CompleteResearch{Research: research.GUID})
		if err != nil && !errors.Is(err, protocol.ErrRefused) {
			return err
		}
	}
	return p.checkUnlocked(entry)
}

func (p *Player) checkUnlocked(entry *moddata.Entry) error {
	state, err := ask[*protocol.UnlockState](p, new(protocol.GetUnlockState))
	if err == nil && state.Locked(entry.GUID) {
		return ErrLocked
	}
	if err == nil && !state.Lists(entry.GUID) && p.masterData().ResearchFor(entry) != nil {
		const format = "no research was done for the %s %q, because va:getGameUnlockState does not list it"
		p.Bot.Warn(client.Warning{Text: fmt.Sprintf(format, entry.Kind, entry.Name), Unchecked: true})
	}
	return err
}
