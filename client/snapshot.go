package client

import (
	"context"

	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// FetchSnapshot joins as the witness of options.Group, and leaves with the snapshot. It is for trainbot's own runs, and
// may change between releases.
func FetchSnapshot(ctx context.Context, address wire.Address, options Options) (reconcile.Snapshot, error) {
	b := &Bot{address: address, options: options.withDefaults(), ctx: ctx, finishing: ctx}
	w := &b.options.Group.witness
	if !w.takeTurn(ctx) {
		return reconcile.Snapshot{}, ctx.Err()
	}
	defer w.endTurn()
	return b.fetchAsWitness(w.name)
}
