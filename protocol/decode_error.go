package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
)

// DecodeError says where and why a frame does not decode. Decode, DecodeReply and DecodeRequest return one for every
// such frame, and a BadEvent holds one. A request that is only unknown gives a plain error.
type DecodeError struct {
	// Tag is the message's tag, or empty if the frame did not get that far.
	Tag string
	// Path names the value within the message's body, as in "diffs[3].masconLevelDiff". It is "tag", "id" or "body"
	// for those parts of the frame, and empty for the frame as a whole.
	Path string
	// Keys is Path as an index into each array on the way. On the game's wire, the fields of a request or a reply
	// start at key 2.
	Keys []int
	// Offset is where the value starts, in bytes from the start of the frame.
	Offset int
	// Expected and Got describe the value in words. Got never quotes text or bytes.
	Expected, Got string
	// Err is any further cause, such as io.ErrUnexpectedEOF or a limit. It is nil for a value of the wrong type.
	Err error

	malformed bool // the frame is not CBOR at all
}

func (e *DecodeError) Error() string {
	var text strings.Builder
	text.WriteString("undecodable message")
	if e.Tag != "" {
		fmt.Fprintf(&text, " %q", e.Tag)
	}
	text.WriteString(": ")
	if e.Path != "" {
		text.WriteString(e.Path + " ")
	}
	if len(e.Keys) > 0 {
		fmt.Fprintf(&text, "(key %s) ", strings.ReplaceAll(fmt.Sprint(e.Keys), " ", "]["))
	}
	fmt.Fprintf(&text, "at byte %d: %s", e.Offset, e.detail())
	return text.String()
}

func (e *DecodeError) detail() string {
	if e.Err == nil {
		return fmt.Sprintf("expected %s, got %s", e.Expected, e.Got)
	}
	return fmt.Sprintf("expected %s, got %s: %v", e.Expected, e.Got, e.Err)
}

// Unwrap returns Err.
func (e *DecodeError) Unwrap() error { return e.Err }

// RangeError is the Err of an integer that does not fit in its field's 32 bits.
type RangeError struct {
	Value int64
	// Signed is set if the field is.
	Signed bool
}

func (e RangeError) Error() string {
	if e.Signed {
		return "it does not fit in int32"
	}
	return "it does not fit in uint32"
}

// wrongType is the error for a value of another type than the one that it names.
type wrongType string

func (want wrongType) Error() string { return string(want) + " is needed" }

// failure is a DecodeError in the making. Each array around the bad value adds its step to the path as the coder
// returns from it, so frames that decode pay nothing for paths.
type failure struct {
	DecodeError
	// left is how many bytes of the frame remain at the value. It is unplaced while the failure is about the array
	// that is being read.
	left int
	// name is that of the field which the innermost open array was reading.
	name string
	// rooted is set once the path is complete.
	rooted bool
}

const unplaced = -1

func (f *failure) Error() string { return f.detail() }

// refuse fails on the value that starts at, which belongs to the field of that name. cause may be nil.
func (c *coder) refuse(at []byte, name, expected string, cause error) {
	if c.err != nil {
		return
	}
	_, ours := errors.AsType[wrongType](cause)
	_, ofCBOR := errors.AsType[*cbor.UnmarshalTypeError](cause)
	if _, ofMsgpack := errors.AsType[msgp.TypeError](cause); ours || ofCBOR || ofMsgpack {
		cause = nil
	} else if errors.Is(cause, msgp.ErrShortBytes) {
		cause = io.ErrUnexpectedEOF
	}
	found := DecodeError{Expected: expected, Got: c.format.describe(at), Err: cause}
	c.err = &failure{DecodeError: found, left: len(at), name: name}
}

// refuseArray fails on the array that is being read, as a whole. cause may be nil.
func (c *coder) refuseArray(expected string, cause error) {
	if c.err == nil {
		c.err = &failure{DecodeError: DecodeError{Expected: expected, Err: cause}, left: unplaced}
	}
}

// leaveArray adds the step of the array that starts at, and in which key was the last to be read.
func (c *coder) leaveArray(at []byte, name string, key int) {
	f := c.err
	switch {
	case f.left == unplaced:
		f.left, f.Got = len(at), c.format.describe(at)
	case !f.rooted:
		step := fmt.Sprintf("[%d]", key)
		if f.name != "" {
			step = "." + f.name
		}
		f.Path, f.Keys = step+f.Path, slices.Insert(f.Keys, 0, key)
	}
	f.name = name
}

// root completes the path of a failure, if there is one, within the part of the frame with this name.
func (c *coder) root(name string) {
	if f := c.err; f != nil && !f.rooted && f.left != unplaced {
		f.Path, f.rooted = cmp.Or(f.Path, name), true
	}
}

// complete returns the error for the frame in which f was found.
func (f *failure) complete(frame []byte, tag string) *DecodeError {
	err := f.DecodeError
	err.Tag, err.Path, err.Offset = cmp.Or(f.Tag, tag), strings.TrimPrefix(f.Path, "."), len(frame)-f.left
	return &err
}

// count gives a number with its unit, as in "1 item" and "2 items".
func count(n uint64, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", n, unit)
}
