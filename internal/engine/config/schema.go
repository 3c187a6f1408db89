package config

import (
	"encoding/json"
	"strings"

	"github.com/spf13/pflag"
)

type schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Maximum     *int              `json:"maximum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Additional  *bool             `json:"additionalProperties,omitempty"`
}

const durationPattern = `^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`

// Schema returns the JSON Schema of a config file for these flags.
func (flags *Flags) Schema(title string) ([]byte, error) {
	root := schema{
		Dialect: "https://json-schema.org/draft/2020-12/schema", Title: title, Type: []string{"object"},
		Properties: map[string]schema{"$schema": {Type: []string{"string"}}}, Additional: new(false),
	}
	for _, f := range flags.settable() {
		property := valueSchema(f)
		if isList(f) {
			item := property
			if item.Pattern == "" {
				item.Type = append(item.Type, "object")
			}
			property = item
			property.Type, property.Items = append([]string{"array", "null"}, item.Type...), &item
		}
		_, property.Description = pflag.UnquoteUsage(f)
		for _, key := range keysOf(f) {
			root.Properties[key] = property
		}
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

func valueSchema(f *pflag.Flag) schema {
	switch {
	case Choices(f) != nil:
		return schema{Type: []string{"string"}, Enum: Choices(f)}
	case strings.HasPrefix(f.Value.Type(), "duration"):
		return schema{Type: []string{"string", "integer"}, Pattern: durationPattern, Maximum: new(0)} // 0 needs no unit
	case jsonType(f) == "string":
		return schema{Type: []string{"string", "number"}}
	}
	return schema{Type: []string{jsonType(f)}}
}
