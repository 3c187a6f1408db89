package action

import (
	"cmp"
	"fmt"
	"math"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/core/moddata"
	reference "example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func (p *Player) give(a Action) error {
	if a.Item != "" {
		item, err := p.find(a.Item, moddata.Item)
		if err != nil {
			return err
		}
		return p.giveStacks(item, int32(a.Count))
	}
	return p.pay(a.CostOf, a.Count, moddata.Block, moddata.Car, moddata.Tool, moddata.Research)
}

func (p *Player) pay(name string, times int, kinds ...moddata.Kind) error {
	entry, err := p.find(name, kinds...)
	if err != nil {
		return err
	}
	return p.giveCost(entry, times)
}

func (p *Player) giveCost(entry *moddata.Entry, times int) error {
	for _, stack := range entry.CostOf(times) {
		item := p.masterData().Get(moddata.Item, stack.Item)
		if item == nil {
			return fmt.Errorf("the %s %q takes the item %s, which is not in items.json", entry.Kind, entry.Name,
				stack.Item)
		}
		if stack.Count < 0 {
			return fmt.Errorf("the master data gives no count for the %s that the %s %q takes",
				item.Name, entry.Kind, entry.Name)
		}
		if err := p.giveStacks(item, stack.Count); err != nil {
			return err
		}
	}
	return nil
}

// giveStacks sends a command for each stack, since the game gives nothing for one that asks for more. What no
// inventory of the game's could hold goes in one last command, which a server without limits takes.
func (p *Player) giveStacks(item *moddata.Entry, count int32) error {
	for slot, left := 0, count; left > 0; slot++ {
		stack := min(left, cmp.Or(item.MaxStack, left))
		if slot == moddata.InventorySlots {
			const format = "%d of %s do not fit in the game's inventory, which holds %d; give them as they are needed"
			p.Bot.Warn(client.Warning{Text: fmt.Sprintf(format, count, item.Name, count-left)})
			stack = left
		}
		if err := p.Bot.Give(item.ID, stack); err != nil {
			return err
		}
		left -= stack
	}
	return nil
}

// doSupplied pays only once the server has asked for it, so that refunds are used up and an inventory never fills.
// Without master data the refusal stands.
func (p *Player) doSupplied(a Action) error {
	err := p.do(a)
	refusal, refused := AsRefusal(err)
	mayBeShort := refusal == ErrItemsShort || (a.Verb == Pier && refusal == ErrNoReason)
	if refused && mayBeShort && p.masterData() != nil {
		err = p.giveCostOf(a)
		if err == nil {
			err = p.do(a)
		}
	}
	if err != nil || (a.Verb != Place && a.Verb != Attach) {
		return err
	}
	if car, _ := reference.CarTypeNamed(p.World().Data(), a.Type); car.Traction > 0 {
		return p.Bot.Command(protocol.FuelCommand)
	}
	return nil
}

// giveCostOf is for an action that the server has refused, so its type is known.
func (p *Player) giveCostOf(a Action) error {
	switch a.Verb {
	case Place, Attach:
		car, _ := reference.CarTypeNamed(p.World().Data(), a.Type)
		return p.pay(car.ID.String(), 1, moddata.Car)
	case ConnectRails:
		to, err := p.node(a.To)
		if err != nil {
			return err
		}
		return p.giveTrack(a, to.OriginPoint)
	case Pier:
		to := protocol.Vec3{X: float32(a.At.X), Y: float32(a.At.Y), Z: float32(a.At.Z)}
		if err := p.giveTrack(a, to); err != nil {
			return err
		}
	}
	return p.pay(cmp.Or(a.Type, PierType), 1, moddata.Block)
}

func (p *Player) giveTrack(a Action, to protocol.Vec3) error {
	const curveAllowance = 1.25 // the game charges for the curve, which is longer than the straight line
	from, fromErr := p.node(a.From)
	id, idErr := p.tool(a)
	tool, toolErr := p.find(id.String(), moddata.Tool)
	if err := cmp.Or(fromErr, idErr, toolErr); err != nil {
		return err
	}
	at := from.OriginPoint
	metres := math.Hypot(math.Hypot(float64(to.X-at.X), float64(to.Z-at.Z)), float64(to.Y-at.Y))
	return p.giveCost(tool, tool.UnitsFor(curveAllowance*metres))
}
