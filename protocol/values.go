package protocol

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// GUID is a 128-bit id, with its bytes in the order of its text form.
type GUID [16]byte

const guidTextLength = 36

// ParseGUID reads the hyphenated form, in either letter case.
func ParseGUID(text string) (GUID, error) {
	var g GUID
	err := g.UnmarshalText([]byte(text))
	return g, err
}

// IsZero reports whether g is the all-zero guid, which the game uses for "none".
func (g GUID) IsZero() bool { return g == GUID{} }

func (g GUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
}

// MarshalText gives the lowercase hyphenated form.
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads the hyphenated form.
func (g *GUID) UnmarshalText(text []byte) error {
	if len(text) == guidTextLength && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		digits := make([]byte, 0, 32)
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			digits = append(digits, group...)
		}
		if _, err := hex.Decode(g[:], digits); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a guid", string(text))
}

// CarID names one car. JSON holds it as a decimal string, since it exceeds 2^53.
type CarID int64

// MarshalJSON writes a decimal string.
func (id CarID) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `"%d"`, int64(id)), nil }

// UnmarshalJSON reads a decimal string or a number.
func (id *CarID) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a car id", data)
	}
	*id = CarID(n)
	return nil
}

// Vec3 is a point or an offset in metres. Y is up.
type Vec3 struct{ X, Y, Z float32 }

func (v *Vec3) fields(c *coder) {
	c.f32("x", &v.X)
	c.f32("y", &v.Y)
	c.f32("z", &v.Z)
}

func (v *Vec3) setNull() { *v = Vec3{-1, -1, -1} }

// UnmarshalJSON reads null as (-1, -1, -1), as the game does.
func (v *Vec3) UnmarshalJSON(data []byte) error {
	type plain Vec3
	return unmarshalNullable(data, (*plain)(v), v)
}

// BlockPosition is the grid cell of a block.
type BlockPosition struct{ X, Y, Z int32 }

func (p *BlockPosition) fields(c *coder) {
	c.i32("x", &p.X)
	c.i32("y", &p.Y)
	c.i32("z", &p.Z)
}

// Dest names a rail node by where it is. Unlike a node id, it is never reused for another place.
type Dest struct {
	BlockPosition  BlockPosition
	ComponentIndex int32
	IsFrontSide    bool
}

// DefaultDest returns the value that the game gives to a missing Dest.
func DefaultDest() Dest { return Dest{BlockPosition: BlockPosition{-1, -1, -1}, ComponentIndex: -1} }

func (d Dest) String() string {
	side := "back"
	if d.IsFrontSide {
		side = "front"
	}
	at := d.BlockPosition
	return fmt.Sprintf("(%d,%d,%d)#%d/%s", at.X, at.Y, at.Z, d.ComponentIndex, side)
}

func (d *Dest) fields(c *coder) {
	c.object("blockPosition", &d.BlockPosition)
	c.i32("componentIndex", &d.ComponentIndex)
	c.flag("isFrontSide", &d.IsFrontSide)
}
func (d *Dest) setNull() { *d = DefaultDest() }

// UnmarshalJSON reads null as DefaultDest, as the game does.
func (d *Dest) UnmarshalJSON(data []byte) error {
	type plain Dest
	return unmarshalNullable(data, (*plain)(d), d)
}

func unmarshalNullable[T any](data []byte, plain *T, value nullable) error {
	if string(data) == "null" {
		value.setNull()
		return nil
	}
	return json.Unmarshal(data, plain)
}
