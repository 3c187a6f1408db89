package cause

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// A refused frame reaches the search as the text of its protocol.DecodeError, which is also what recordings hold.
var (
	refusedValue = regexp.MustCompile(`undecodable message "([^"]+)": (\w[\w.\[\]]*) \(key [^)]*\) at byte \d+: expected (.+?), got ([^:]+)(?:: (.*))?$`)
	outOfRange   = regexp.MustCompile(`(-?\d+)(?:: it)? does not fit in (u?int32)`)
	listIndex    = regexp.MustCompile(`\[\d+\]`)
)

// frameCause explains a message that is well formed, but has a value of the wrong sign or type. It is nil for any other.
func frameCause(incident *reconcile.Incident, data *sim.TrainData) *Cause {
	cause, where := &Cause{Kind: Encoding}, "a number"
	value := refusedValue.FindStringSubmatch(incident.Detail)
	if value != nil {
		where = listIndex.ReplaceAllString(value[2], "[]") + " of " + strings.TrimPrefix(value[1], "va:event:")
	}
	if match := outOfRange.FindStringSubmatch(incident.Detail); match != nil {
		n, _ := strconv.ParseInt(match[1], 10, 64) // one that is too long stays out of range
		if match[2] == "uint32" && n < 0 && n >= -1<<31 {
			cause.Rule, cause.Text = "unsigned numbers sent signed", fmt.Sprintf("the server sends %s as a signed number, %d; it is unsigned, so that should be %d", where, n, uint32(n))
			cause.Evidence = signedEvidence(incident, data, uint32(n))
			return cause
		}
		if match[2] == "int32" && n > 0 && n < 1<<32 {
			cause.Rule, cause.Text = "signed numbers sent unsigned", fmt.Sprintf("the server sends %s as an unsigned number, %d; it is signed, so that should be %d", where, n, int32(n))
			cause.Evidence = "the message is well formed apart from that value"
			return cause
		}
	}
	if value == nil || value[5] != "" {
		return nil
	}
	cause.Rule, cause.Text = "the type of "+where, fmt.Sprintf("the server sends %s as %s, where clients expect %s", where, value[4], value[3])
	cause.Evidence = "the message is well formed up to that value"
	return cause
}

func signedEvidence(incident *reconcile.Incident, data *sim.TrainData, value uint32) string {
	if start, err := readStart(incident, data); err == nil && start.rails != nil {
		s := newSearch(newTimeline(start, start.byID(), nil), incident, data)
		r := s.runAll(new(hypothesis), false)
		r.advanceTo(s.end)
		state, _ := r.sample(s.room)
		if ours := s.hashOf(state); ours.trains == value || ours.rails == value {
			return "read as unsigned it is " + names.Hash(value) + ", the bot's own hash of that tick"
		}
	}
	return "the message is well formed up to that value"
}
