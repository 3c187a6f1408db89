package client_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// renamed sends one message's fields under another's tag, as a game that has changed would.
type renamed struct {
	protocol.Message
	tag string
}

func (r renamed) Tag() string { return r.tag }

// warningsUntilNotified needs the peer to end its part with a notification.
func warningsUntilNotified(bot *client.Bot) (warnings []string) {
	for event := range bot.Events() {
		switch e := event.(type) {
		case client.Warning:
			warnings = append(warnings, e.Text)
		case client.Notified:
			return warnings
		}
	}
	return append(warnings, "the bot ended")
}

func TestAReplyOrSideEventThatDoesNotDecodeLeavesTheStreamAlone(t *testing.T) {
	text := &protocol.SendCommand{Text: "where a number was"}
	for scheme, key := range map[string]string{"ws": "key [0]", "tcp": "key [2]"} {
		url, trace := script(t, scheme, func(p peer) {
			p.welcome()
			for range 2 {
				p.reply(p.request().id, renamed{text, "va:rideAction"})
				p.send(renamed{text, "va:event:ridingState"})
			}
			p.send(p.Events[:40]...)
			p.send(&protocol.Notification{})
			p.waitForHangUp()
		})
		bot := begin(t, url, trace, client.Options{})
		await[client.Joined](t, bot)
		for range 2 {
			err := bot.Dismount(t.Context())
			assert.ErrorIs(t, err, client.ErrBadReply)
			assert.ErrorContains(t, err, "va:rideAction")
			assert.ErrorContains(t, err, key)
		}
		warnings := warningsUntilNotified(bot)
		require.Len(t, warnings, 2, "one for each tag")
		assert.Contains(t, warnings[0], "va:rideAction")
		assert.Contains(t, warnings[1], "va:event:ridingState")
		assert.EqualValues(t, 40, bot.Stats().Ticks)
		assert.Zero(t, bot.Stats().Incidents+bot.Stats().Reconnects)
	}
}

func TestARequestThatIsNeverAnsweredIsLeftAloneUntilALateReply(t *testing.T) {
	tried, warned := make(chan struct{}), make(chan struct{})
	url, trace := script(t, "tcp", func(p peer) {
		p.welcome()
		first := p.request()
		p.request()
		p.request()
		<-tried
		p.send(p.Events[:20]...)
		p.send(&protocol.Notification{})
		<-warned
		p.reply(first.id, new(protocol.RideReply))
		p.send(&protocol.Notification{})
		p.waitForHangUp()
	})
	var failures atomic.Int32
	replied := func(string, time.Duration, error) { failures.Add(1) }
	options := client.Options{RequestTimeout: 200 * time.Millisecond, StallAfter: time.Hour}
	options.Observe(client.Observer{Replied: replied})
	bot := begin(t, url, trace, options)
	await[client.Joined](t, bot)
	dismount := &protocol.Ride{Action: protocol.ActionDismount}
	for _, call := range []*client.Call{bot.Send(dismount), bot.Send(dismount), bot.Send(dismount)} {
		_, err := call.Result()
		assert.ErrorIs(t, err, client.ErrTimeout)
	}
	assert.ErrorIs(t, bot.Dismount(t.Context()), client.ErrUnsupported)
	assert.EqualValues(t, 3, failures.Load())
	close(tried)
	assert.Contains(t, fmt.Sprint(warningsUntilNotified(bot)), "[va:rideAction is no longer sent")
	close(warned)
	assert.Contains(t, fmt.Sprint(warningsUntilNotified(bot)), "[va:rideAction is sent again")
	assert.ErrorIs(t, bot.Dismount(t.Context()), client.ErrTimeout)
}

func TestRoutesAskAWatchOnlyServerThreeTimesInAll(t *testing.T) {
	url, trace := script(t, "ws", func(p peer) {
		p.welcome()
		p.send(p.Events[:5]...)
		for range 3 {
			p.reply(p.request().id, &protocol.ErrorReply{Text: "unknown request"})
		}
		p.send(p.Events[5:300]...)
		p.send(&protocol.Notification{})
		p.waitForHangUp()
	})
	var sent atomic.Int32
	var options client.Options
	options.Observe(client.Observer{
		Tick: func(tick client.Tick) {
			for train := range byte(32) {
				tick.Bot.Route(protocol.GUID{train})
			}
		},
		Exchanged: func(frame client.Frame) {
			if frame.Sent && frame.Tag == "va:getTrainTimetable" {
				sent.Add(1)
			}
		},
	})
	bot := begin(t, url, trace, options)
	assert.Len(t, warningsUntilNotified(bot), 1)
	assert.EqualValues(t, 3, sent.Load())
}

func TestBlockStatesNeitherExplainAGapNorCrowdItsEvidence(t *testing.T) {
	url, trace := script(t, "tcp", func(p peer) {
		p.welcome()
		for i, event := range p.Events[:60] {
			for block := range 20 {
				p.send(&protocol.Unknown{Name: fmt.Sprintf("va:event:changeBlockState:(%d, 0, %d)", block, i)})
			}
			p.send(&protocol.Unknown{Name: protocol.BlockStatesTag})
			if i != 10 {
				p.send(event)
			}
		}
		p.waitForHangUp()
	})
	incident := await[client.Incident](t, begin(t, url, trace, client.Options{StopOnDesync: true}))
	assert.Equal(t, reconcile.KindGap, incident.Kind)
	assert.Empty(t, incident.UnknownTags)
	require.NotEmpty(t, incident.Evidence.Messages)
	for _, message := range incident.Evidence.Messages {
		require.IsType(t, new(protocol.TickDiffBundle), message)
	}
}
