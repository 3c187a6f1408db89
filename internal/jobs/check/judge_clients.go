package check

import (
	"fmt"
	"time"

	"example.com/trainbot/protocol"
)

// judgePlayerIDs finds two players that were connected at the same time under one id.
func (j *judge) judgePlayerIDs() {
	holders := map[int32][]*connection{}
	for _, c := range j.opened {
		var welcome protocol.HandshakeReply
		if c.conn == nil || !c.handshake.read(&welcome) || welcome.Accepted == nil {
			continue
		}
		id := welcome.Accepted.ID
		for _, other := range holders[id] {
			if other.client != c.client && other.endedAt > c.handshake.reply.at {
				f := problem("the players %s and %s were given the same id", other.client.Name, c.client.Name)
				j.fail(ruleHandshake, f.at("accepted.id").want("an id that no other player has", id))
			}
		}
		holders[id] = append(holders[id], c)
	}
}

// judgeSilentClients finds a client whose bundles stopped on an open connection, while the first client's went on.
func (j *judge) judgeSilentClients() {
	for _, c := range j.opened {
		if c == j.watcher || c == j.slow.connection || c.bundles == 0 {
			continue
		}
		if others := j.watcherBundles(c.lastBundleAt, c.endedAt); others > 2*stayTicks {
			f := problem("the server stopped sending to %s and kept its connection open, "+
				"while the first client got %d more bundles", c.client.Name, others)
			j.fail(ruleBroadcasts, f.want(everyTick, fmt.Sprint("none after tick ", c.newest)))
		}
	}
}

// judgeHangUps finds a client that the server let in and later cut off, if no other failure explains that.
func (j *judge) judgeHangUps() {
	for _, c := range j.connections {
		if c != j.watcher && c != j.slow.connection && c.joined() && c.lost() && !j.failed(allRules...) {
			f := problem("the server ended the connection of %s after tick %d", c.client.Name, c.newest)
			j.fail(ruleBroadcasts, f.want(everyTick, describeEnd(c.ended)))
		}
	}
}

// watcherBundles counts those that the first client got between two times.
func (j *judge) watcherBundles(from, to time.Duration) (bundles int) {
	for _, m := range j.watcher.messages {
		if m.tag == tagBundle && from < m.at && m.at <= to {
			bundles++
		}
	}
	return bundles
}
