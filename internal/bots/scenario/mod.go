package scenario

import (
	"errors"
	"fmt"
	"io/fs"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/internal/refserver/world"
)

// mod is the master data that a scenario's building steps take their ids from.
type mod struct {
	needed bool
	data   *moddata.Data
	// missing is why a folder that was given has none.
	missing error
}

// UseMod names the server's master folder, which is read only if a step needs it. Call it before the scenario runs.
// It is no error for the folder to hold nothing but a train.json, since the reference server needs no more.
func (s *Scenario) UseMod(files fs.FS, dir string) (err error) {
	if !s.mod.needed {
		return nil
	}
	if s.mod.data, err = moddata.Read(files, dir); errors.Is(err, moddata.ErrIncomplete) {
		s.mod.missing, err = err, nil
	}
	return err
}

var errNoMod = errors.New("this step takes ids from the server's master data; pass the mod folder with --train-data")

// masterData falls back on the reference server's, if that is what the bot has joined.
func (c *compiler) masterData() finder[*moddata.Data] {
	m := &c.scenario.mod
	m.needed, c.scenario.NeedsWorld = true, true
	return func(a *actor) (*moddata.Data, error) {
		switch {
		case m.data != nil:
			return m.data, nil
		case a.world().Data().Text() == world.TrainData().Text():
			return world.Master(), nil
		case m.missing != nil:
			return nil, m.missing
		}
		return nil, errNoMod
	}
}

// entry is a name, a guid or a type in the master data.
func (c *compiler) entry(text string, kinds ...moddata.Kind) finder[*moddata.Entry] {
	findData := c.masterData()
	return func(a *actor) (*moddata.Entry, error) {
		data, err := findData(a)
		if err != nil {
			return nil, err
		}
		entry, err := data.Find(text, kinds...)
		if unknown, ok := errors.AsType[*moddata.NotFoundError](err); ok && len(unknown.Known) > 0 {
			err = fmt.Errorf("%w; %s", err, suggest(text, unknown.Known))
		}
		return entry, err
	}
}
