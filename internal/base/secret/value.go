package secret

import "regexp"

// smallNumber is a count, a port, a coordinate or a length of time. A longer number may be a key.
var smallNumber = regexp.MustCompile(`^[-+]?\d{1,5}(\.\d{1,3})?( ?(ms|s|m|h|ticks?|%))?$`)

// IsHarmless reports whether a value of unknown purpose may be shown: nothing, true, false or a small number.
func IsHarmless(value string) bool {
	return value == "" || isBoolean(value) || smallNumber.MatchString(value)
}

func isBoolean(value string) bool { return value == "true" || value == "false" }

// OfValue returns the secrets of a value of unknown purpose, such as a scenario's variable.
func OfValue(value string) []string {
	if IsHarmless(value) {
		return nil
	}
	return append(OfTyped(value), value)
}
