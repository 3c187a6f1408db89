package cause

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"example.com/trainbot/protocol"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// OfFrame explains a message that is well formed, but has a value of the wrong sign or type. It is nil for any other.
func OfFrame(refused *protocol.DecodeError) *Cause {
	if refused == nil || len(refused.Keys) == 0 {
		return nil
	}
	c := &Cause{Kind: Encoding, Evidence: "the message is well formed up to that value"}
	c.clarity = named
	path := listIndex.ReplaceAllString(refused.Path, "[]")
	where := path + " of " + strings.TrimPrefix(refused.Tag, "va:event:")
	wide, outOfRange := errors.AsType[protocol.RangeError](refused.Err)
	switch {
	case refused.Err == nil:
		c.Rule = ruleID(Encoding, "type", path)
		c.Text = fmt.Sprintf("the server sends %s as %s, where clients expect %s", where, refused.Got, refused.Expected)
	case outOfRange && !wide.Signed && wide.Value < 0 && wide.Value >= math.MinInt32:
		c.Rule = ruleID(Encoding, "sent-signed")
		c.Text = fmt.Sprintf("the server sends %s as a signed number, %d; it is unsigned, so that should be %d",
			where, wide.Value, uint32(wide.Value))
	case outOfRange && wide.Signed && wide.Value > 0 && wide.Value <= math.MaxUint32:
		c.Rule = ruleID(Encoding, "sent-unsigned")
		c.Text = fmt.Sprintf("the server sends %s as an unsigned number, %d; it is signed, so that should be %d",
			where, wide.Value, int32(wide.Value))
	default:
		return nil
	}
	return c
}
