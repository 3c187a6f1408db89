package player

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/protocol"
)

const (
	// The map is slow to come, so the game's client asks this often.
	mapTries = 3
	// The key that holds the number of chunks may have moved, and then holds anything.
	maxChunks = 4096
)

// joining is one join, after its handshake.
type joining struct {
	connected context.Context
	bot       *client.Bot
	blocks    []protocol.Block
	chunks    int32
	// lacks says which phases were skipped, because a reply gave them nothing to do.
	lacks []string
}

// join goes on after a request has failed, with what it has, where the game's client would give up.
func (p *player) join(connected context.Context, bot *client.Bot, handshake time.Duration) {
	p.measured.CountJoins(func(joins *result.PlayerJoins) { joins.Started++ })
	p.measured.Phase(playerload.PhaseHandshake, handshake)
	endTurn := p.queue.take(connected)
	p.waited = true
	if endTurn == nil {
		return
	}
	p.asked = true
	j, start := &joining{connected: connected, bot: bot}, time.Now() // the wait is ours, so it is in no phase
	var failure error
	cutShort := false
	phase := func(name string, run func() error) bool {
		began := time.Now()
		err := run()
		cutShort = cutShort || connected.Err() != nil || errors.Is(err, client.ErrNotJoined)
		if cutShort {
			return false
		}
		// A time-out is timed too, or a silent server would look fast. What was never sent is not.
		failure = cmp.Or(failure, err)
		if !errors.Is(err, client.ErrUnsupported) {
			p.measured.Phase(name, time.Since(began))
		}
		return err == nil
	}
	phase(playerload.PhaseQueries, j.askQueries)
	endTurn()
	if j.lacks != nil {
		p.lacks = j.lacks
	}
	if j.chunks > 0 && !p.hasTerrain {
		p.hasTerrain = phase(playerload.PhaseTerrain, j.fetchTerrain)
	}
	if len(j.blocks) > 0 {
		phase(playerload.PhaseBlockStates, j.requestBlockStates)
	}
	switch {
	case failure != nil:
		p.failure = cmp.Or(p.failure, failure)
		p.measured.CountJoins(func(joins *result.PlayerJoins) { joins.Failed++ })
	case !cutShort:
		p.measured.Phase(playerload.PhaseTotal, handshake+time.Since(start))
		p.measured.CountJoins(func(joins *result.PlayerJoins) { joins.Complete++ })
	}
}

// send keeps a join that has lost its connection off the bot's next one.
func (j *joining) send(request protocol.Request) func() (protocol.Message, error) {
	if j.connected.Err() != nil {
		return func() (protocol.Message, error) { return nil, client.ErrNotJoined }
	}
	return j.bot.Send(request).Result
}

func (j *joining) askQueries() (failure error) {
	queries := protocol.JoinQueries()
	results := make([]func() (protocol.Message, error), len(queries))
	for i, query := range queries {
		results[i] = j.send(query)
	}
	for i, query := range queries {
		reply, err := results[i]()
		if _, isMap := query.(*protocol.GetMapData); isMap {
			for try := 1; try < mapTries && errors.Is(err, client.ErrTimeout); try++ {
				reply, err = j.send(query)()
			}
		}
		if err == nil {
			err = j.take(reply)
		}
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", query.Tag(), err))
		}
	}
	return failure
}

// take notes the work that a reply gives the later phases.
func (j *joining) take(reply protocol.Message) error {
	switch r := reply.(type) {
	case *protocol.WorldData:
		j.blocks = r.Blocks
		if len(j.blocks) == 0 {
			j.lacks = append(j.lacks, "asked for no block state, because va:getWorldData lists no block")
		}
	case *protocol.MapData:
		if r.Chunks == nil {
			return errors.New("the reply does not say how many chunks the terrain has, so none was fetched")
		}
		j.chunks = *r.Chunks
		if j.chunks <= 0 {
			j.lacks = append(j.lacks, "fetched no terrain, because va:mapData counts no chunk")
		}
	}
	return nil
}

func (j *joining) fetchTerrain() error {
	if j.chunks > maxChunks {
		return fmt.Errorf("va:mapData gives %d chunks of terrain, which is past the limit of %d", j.chunks, maxChunks)
	}
	for chunk := range j.chunks {
		if _, err := j.send(&protocol.GetMapData{Terrain: true, Chunk: chunk})(); err != nil {
			return fmt.Errorf("va:mapData, for the terrain: %w", err)
		}
	}
	return nil
}

func (j *joining) requestBlockStates() error {
	for _, block := range j.blocks {
		if _, err := j.send(&protocol.RequestBlockState{Position: block.Position})(); err != nil {
			return err
		}
	}
	return nil
}

// A query that is never answered must not keep everyone else from joining.
const longestTurn = 3 * time.Second

// turns spreads out the queries of bots that were started together. Real players do not all ask for the whole world
// in one tick, and doing so can stall a server that would carry them well. A nil turns lets everyone through.
type turns chan struct{}

// take waits for a turn, and returns what ends it. It returns nil if the connection was lost first.
func (t turns) take(connected context.Context) (end func()) {
	if t == nil {
		return func() {}
	}
	select {
	case t <- struct{}{}:
	case <-connected.Done():
		return nil
	}
	free := sync.OnceFunc(func() { <-t })
	overdue := time.AfterFunc(longestTurn, free)
	return func() {
		overdue.Stop()
		free()
	}
}
