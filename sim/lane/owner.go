package lane

import "encoding/binary"

// PathOwner is the state of one path, and the index of its next unconsumed element.
type PathOwner struct {
	ElementIndex int32
	State        PathFlags
}

// NewPathOwner makes an owner at the first element.
func NewPathOwner(state PathFlags) PathOwner { return NewPathOwnerAt(0, state) }

// NewPathOwnerAt makes an owner at a given element.
func NewPathOwnerAt(elementIndex int32, state PathFlags) PathOwner {
	return PathOwner{elementIndex, state}
}

// MarshalBinary writes 6 bytes.
func (o PathOwner) MarshalBinary() ([]byte, error) { return binary.Append(nil, binary.LittleEndian, o) }

// UnmarshalBinary reads 6 bytes. A request does not outlive its process, so Pending becomes Obsolete.
func (o *PathOwner) UnmarshalBinary(data []byte) error {
	if err := decodeExactly("PathOwner", data, o); err != nil {
		return err
	}
	o.Abandon()
	return nil
}

// Abandon gives up a request that will never be answered, so that it is made again.
func (o *PathOwner) Abandon() {
	if o.State.Has(Pending) {
		o.State = o.State&^Pending | Obsolete
	}
}

// Retarget marks the path as outdated by a new target, which also forgives a failure.
func (o *PathOwner) Retarget() { o.State = o.State&^Failed | Obsolete }

// Request reports whether a new path should be asked for now, and if so becomes Pending.
func (o *PathOwner) Request() bool {
	if !o.State.Has(Obsolete) || o.State.Has(Pending|Failed|Stuck) {
		return false
	}
	o.State = o.State&^Obsolete | Pending
	return true
}

// Resolve ends a request. It reports false if the path became Obsolete meanwhile, and the result is to be discarded.
func (o *PathOwner) Resolve(found bool) bool {
	o.ElementIndex = 0
	o.State &^= Pending
	if o.State.Has(Obsolete) {
		return false
	}
	o.State |= Updated
	if !found {
		o.State |= Failed
	}
	return true
}
