package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
)

const maxGiven = 1_000_000

var buildable = []moddata.Kind{moddata.Block, moddata.Car, moddata.Tool}

func (c *compiler) give(v *value, _ fields) func(*actor) error {
	f := v.fields("item", "cost_of", "count")
	count, findData := c.whole(f.get("count"), 1, maxGiven, 1), c.masterData()
	var find finder[*moddata.Entry]
	switch item, costOf := f.get("item"), f.get("cost_of"); {
	case (item == nil) == (costOf == nil):
		v.fail("give needs either item or cost_of, as in give: {item: Steel, count: 10}")
	case item != nil:
		find = c.entry(c.text(item), moddata.Item)
	default:
		find = c.entry(c.text(costOf), moddata.Block, moddata.Car, moddata.Tool, moddata.Research)
	}
	return func(a *actor) error {
		entry, err := find(a)
		if err != nil {
			return err
		}
		if entry.Kind == moddata.Item {
			return a.bot.Give(entry.ID, int32(count))
		}
		data, _ := findData(a) // the entry came from it
		return a.giveCost(data, entry, count)
	}
}

func (a *actor) giveCost(data *moddata.Data, entry *moddata.Entry, times int) error {
	for _, stack := range entry.Cost {
		item := data.Get(moddata.Item, stack.Item)
		if item == nil {
			return fmt.Errorf("the %s %q takes the item %s, which is not in items.json", entry.Kind, entry.Name, stack.Item)
		}
		if stack.Count < 0 {
			return fmt.Errorf("the master data gives no count for the %s that the %s %q takes", item.Name, entry.Kind, entry.Name)
		}
		if err := a.bot.Give(item.ID, int32(min(int64(stack.Count)*int64(times), math.MaxInt32))); err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) research(v *value, _ fields) func(*actor) error {
	find := c.entry(c.text(v), moddata.Research)
	return func(a *actor) error {
		research, err := find(a)
		if err != nil {
			return err
		}
		return a.send(&protocol.CompleteResearch{Research: research.GUID})
	}
}

func (c *compiler) unlock(v *value, _ fields) func(*actor) error {
	var finders []finder[*moddata.Entry]
	for _, item := range v.list() {
		c.spend(item.place, 1)
		finders = append(finders, c.entry(c.text(item), buildable...))
	}
	if finders == nil {
		v.fail("expected a type of block, car or connect tool here, or a list of them")
	}
	findData := c.masterData()
	return func(a *actor) error {
		for _, find := range finders {
			data, dataErr := findData(a)
			entry, err := find(a)
			if err = cmp.Or(dataErr, err); err == nil {
				err = a.unlock(data, entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// unlock pays for and completes the research that leads to an entry. Some of it may be done already, which the game
// refuses with no reason, so only the outcome counts.
func (a *actor) unlock(data *moddata.Data, entry *moddata.Entry) error {
	locked, err := a.isLocked(entry)
	if err != nil || !locked {
		return err
	}
	needed := data.ResearchFor(entry)
	if needed == nil {
		return fmt.Errorf("the %s %q is locked, and no research in the master data unlocks it", entry.Kind, entry.Name)
	}
	for _, research := range needed {
		if err := a.giveCost(data, research, 1); err != nil {
			return err
		}
		if err := a.send(&protocol.CompleteResearch{Research: research.GUID}); err != nil && !errors.Is(err, protocol.ErrRefused) {
			return err
		}
	}
	if locked, err = a.isLocked(entry); err == nil && locked {
		return errLocked
	}
	return err
}

func (a *actor) isLocked(entry *moddata.Entry) (bool, error) {
	state, err := ask[*protocol.UnlockState](a, new(protocol.GetUnlockState))
	return err == nil && state.Locked(entry.GUID), err
}
