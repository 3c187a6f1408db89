package sim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/trainbot/protocol"
)

// CarType is one entry of train.json. Length is in metres.
type CarType struct {
	ID               protocol.GUID
	Name             string
	Traction, Weight int32
	Length           float64
}

// Units returns the car's length in rail units.
func (t CarType) Units() int32 { return int32(t.Length * UnitsPerMetre) }

// TrainData is the game's train.json: what the simulation needs and the stream does not carry. It is immutable.
type TrainData struct {
	text     string
	cars     []CarType
	byID     map[protocol.GUID]CarType
	warnings []string
	// unmodelled is set if the physics that the file asks for is not ours.
	unmodelled error

	constants Constants
}

type trainFile struct {
	Cars []struct {
		ID       protocol.GUID `json:"trainCarGuid"`
		Name     string        `json:"name"`
		Traction whole         `json:"tractionForce"`
		Weight   float64       `json:"weight"`
		Length   float64       `json:"length"`
		Exponent *float32      `json:"weightInfluenceExponent"`
	} `json:"trainCars"`
	Motion *struct {
		Friction        *whole   `json:"friction"`
		Air             *whole   `json:"airResistance"`
		Brake           *float64 `json:"maxBrakeDecelerationKmhPerSecond"`
		MasconMax       *whole   `json:"masconLevelMaximum"`
		ReferenceWeight *float64 `json:"referenceWeight"`
		Exponent        *float32 `json:"weightInfluenceExponent"`
	} `json:"motionParameters"`
}

// whole is an int32 that an editor may have saved as 35300.0.
type whole int32

func (w *whole) UnmarshalJSON(text []byte) error {
	var number float64
	err := json.Unmarshal(text, &number)
	if err != nil || number != math.Trunc(number) || number < math.MinInt32 || number > math.MaxInt32 {
		value := fmt.Sprintf("value of %.40s; the game reads a 32-bit integer there", text)
		return &json.UnmarshalTypeError{Value: value, Type: reflect.TypeFor[int32]()}
	}
	*w = whole(number)
	return nil
}

// ParseTrainData reads the content of a train.json, in UTF-8 or, with a byte order mark, UTF-16.
func ParseTrainData(content []byte) (*TrainData, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	var file trainFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, withLine(text, err)
	}
	if file.Motion == nil || file.Cars == nil {
		return nil, errors.New(`not a train.json: it needs "trainCars" and "motionParameters"`)
	}
	d := &TrainData{text: string(text), byID: make(map[protocol.GUID]CarType, len(file.Cars))}
	for i, entry := range file.Cars {
		car := CarType{entry.ID, entry.Name, int32(entry.Traction), int32(entry.Weight), entry.Length}
		if earlier, repeated := d.byID[car.ID]; repeated && earlier.Traction != car.Traction {
			return nil, fmt.Errorf("trainCars[%d] repeats the trainCarGuid %s with another tractionForce", i, car.ID)
		}
		d.byID[car.ID], d.cars = car, append(d.cars, car)
	}
	c := &d.constants
	c.Gravity, c.TickSeconds, c.UnitsPerMetre = 9.80665, TickSeconds, UnitsPerMetre
	c.Friction = float64(parameter(d, "friction", file.Motion.Friction, 35300)) / 1e7
	c.Air = float64(parameter(d, "airResistance", file.Motion.Air, 117)) / 1e7
	c.Brake = float64(float32(parameter(d, "maxBrakeDecelerationKmhPerSecond", file.Motion.Brake, 11))) / 3.6
	c.MasconMax = float64(parameter(d, "masconLevelMaximum", file.Motion.MasconMax, 1<<24))
	if d.unmodelled = file.effectiveWeight(); d.unmodelled != nil {
		d.warnings = append(d.warnings, d.unmodelled.Error())
	} else if file.Motion.ReferenceWeight != nil {
		d.warnings = append(d.warnings, "train.json has motionParameters.referenceWeight, of the game's "+
			"effective-weight variant; no weight changes, but that build may differ in the last bit of a speed")
	}
	return d, nil
}

// effectiveWeight returns an error if some train would move as if it weighed more or less than its cars do. One build
// has a single exponent, and another takes the mean of the cars', weighted by their traction.
func (f *trainFile) effectiveWeight() error {
	const format = "train.json gives %s a weightInfluenceExponent of %v, and trainbot does not model the game's " +
		"effective weight, so it would report false desyncs; --verify order still load-tests the server"
	if exponent := f.Motion.Exponent; exponent != nil && *exponent != 1 {
		return fmt.Errorf(format, "motionParameters", *exponent)
	}
	for i, car := range f.Cars {
		if car.Exponent != nil && *car.Exponent != 1 && car.Traction != 0 {
			return fmt.Errorf(format, fmt.Sprintf("trainCars[%d]", i), *car.Exponent)
		}
	}
	return nil
}

func parameter[T whole | float64](d *TrainData, name string, value *T, schemaDefault T) T {
	if value != nil {
		return *value
	}
	d.warnings = append(d.warnings,
		fmt.Sprintf("train.json has no motionParameters.%s; using the game's default, %v", name, schemaDefault))
	return schemaDefault
}

func withLine(text []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = misfit.Offset, fmt.Errorf("%q cannot be a %s", misfit.Field, misfit.Value)
	}
	if offset == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")), err)
}

// Text returns the file's text, in UTF-8.
func (d *TrainData) Text() string { return d.text }

// Digest identifies the data in a report. White space does not count.
func (d *TrainData) Digest() string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(d.text)) // the text has been parsed
	sum := sha256.Sum256(compact.Bytes())
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Warnings lists what in the file may keep the simulation from matching the game.
func (d *TrainData) Warnings() []string { return d.warnings }

// Unmodelled says why hashes cannot be verified with this data. It is nil if they can, or if there is no data.
func (d *TrainData) Unmodelled() error {
	if d == nil {
		return nil
	}
	return d.unmodelled
}

// CarTypes returns the car types in file order. Do not change the slice.
func (d *TrainData) CarTypes() []CarType { return d.cars }

// CarType finds a car type by its guid.
func (d *TrainData) CarType(id protocol.GUID) (CarType, bool) {
	car, found := d.byID[id]
	return car, found
}

// MasconMax is the lever value for full power.
func (d *TrainData) MasconMax() int32 { return int32(d.constants.MasconMax) }

// Brake is the full brake's deceleration in m/s².
func (d *TrainData) Brake() float64 { return d.constants.Brake }

// Constants returns the numbers of the motion step.
func (d *TrainData) Constants() Constants { return d.constants }
