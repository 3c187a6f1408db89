package protocol

import (
	"fmt"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
)

// Both encodings describe a value in the same words. Text and bytes are never quoted, since they may hold a secret.

const endOfMessage = "the end of the message"

var cborContainers = map[byte]struct{ name, unit string }{
	cborBytes: {"a byte string", "byte"}, cborText: {"a text", "byte"},
	cborArray: {"an array", "item"}, cborMap: {"a map", "pair"},
}

func (cborFormat) describe(in []byte) string {
	if len(in) == 0 {
		return endOfMessage
	}
	// As CBOR, these bytes would begin a string of exabytes.
	if len(in) > 1 && (in[0] == '[' || in[0] == '{') && strings.IndexByte("\" \r\n", in[1]) >= 0 {
		return "what looks like JSON"
	}
	if text, err := describeCBOR(in); err == nil {
		return text
	}
	return fmt.Sprintf("the byte 0x%02x", in[0])
}

func describeCBOR(in []byte) (string, error) {
	major := cborMajor(in)
	n, _, err := cborHead(in, major, "")
	container, isContainer := cborContainers[major]
	switch {
	case isContainer && in[0] == major|cborIndefinite:
		return container.name + " of indefinite length", nil
	case err != nil:
		return "", err
	case isContainer:
		return container.name + " of " + count(n, container.unit), nil
	case major == cborTag && (n == tagBignum || n == tagNegativeBignum):
		return "a bignum", nil
	case major == cborTag:
		return fmt.Sprintf("a value under tag %d", n), nil
	}
	text, _, err := cbor.DiagnoseFirst(in)
	switch {
	case major <= cborNeg:
		return "the integer " + text, err
	case in[0] >= cborFloat16:
		return "the float " + text, err
	}
	return text, err
}

func (msgpackFormat) describe(in []byte) string {
	head, _, err := appendHeadAsCBOR(nil, in)
	switch {
	case len(in) == 0:
		return endOfMessage
	case err != nil:
		return fmt.Sprintf("the byte 0x%02x", in[0])
	case head[0] == cborNull && !msgp.IsNil(in):
		return "an extension"
	}
	text, _ := describeCBOR(head) // it is well formed
	return text
}
