package check

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"example.com/trainbot/protocol"
)

// missingField finds an array in a native event that ends too soon. Clients read the missing fields as zero, so it
// would otherwise show only later, as a wrong hash or id.
func missingField(m *message) *failure {
	decoder, _ := cbor.DecOptions{MaxArrayElements: protocol.MaxListItems}.DecMode() // the options are valid
	var sent, whole any
	if decoder.Unmarshal(m.frame, &sent) != nil || decoder.Unmarshal(protocol.CBOR.EncodeEvent(m.Event), &whole) != nil {
		return nil
	}
	array, has := firstShortArray(sent, whole)
	if array == nil {
		return nil
	}
	// The decoder knows the names of fields, and gives one away when that field has the wrong type.
	array[has] = map[int]int{}
	f := failure{Expected: "an array of " + counted(len(array), "item"), Received: "an array of " + counted(has, "item")}
	spoilt, _ := cbor.Marshal(whole) // it has just been decoded
	envelope, err := protocol.CBOR.Decode(spoilt, nil)
	if bad, ok := envelope.Event.(*protocol.BadEvent); ok {
		err = bad.Err
	}
	if bad, ok := errors.AsType[*protocol.DecodeError](err); ok {
		f.Path = bad.Path
	}
	f.Text = fmt.Sprintf("in %s, an array ends before its field %s", m.tag, f.Path)
	return &f
}

// firstShortArray returns the array in whole of which sent has only the first few items.
func firstShortArray(sent, whole any) (array []any, has int) {
	some, isArray := sent.([]any)
	all, _ := whole.([]any)
	if isArray && len(some) < len(all) {
		return all, len(some)
	}
	for i := range min(len(some), len(all)) {
		if array, has = firstShortArray(some[i], all[i]); array != nil {
			break
		}
	}
	return array, has
}
