package config

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/secret"
)

const hidden = "(hidden)"

// InEffect returns the flags that were set or have a default other than zero, without secrets, as values for JSON.
func (flags *Flags) InEffect() map[string]any {
	all := map[string]any{}
	for _, f := range flags.settable() {
		texts := Texts(f)
		isZero := len(texts) == 0 || slices.Contains([]string{"", "0", "0s", "false"}, texts[0])
		if !Is(f, Unreported) && (!isZero || f.Value.String() != f.DefValue) {
			all[f.Name] = shown(f, texts)
		}
	}
	return all
}

func shown(f *pflag.Flag, raw []string) any {
	texts := []string{}
	for _, text := range raw {
		texts = append(texts, withoutSecrets(f, text))
	}
	switch {
	case Is(f, Pairs) && !Is(f, Secret):
		pairs := map[string]string{}
		for _, text := range raw {
			key, value, _ := strings.Cut(text, "=")
			if !secret.IsHarmless(value) {
				value = hidden
			}
			pairs[strings.TrimSpace(key)] = value
		}
		return pairs
	case isList(f):
		return texts
	case jsonType(f) == "boolean":
		return texts[0] == "true"
	case jsonType(f) != "string" && json.Valid([]byte(texts[0])):
		return json.Number(texts[0])
	}
	return texts[0]
}

// withoutSecrets returns the part of a flag's value that is known to be harmless.
func withoutSecrets(f *pflag.Flag, text string) string {
	switch {
	case text == "":
		return ""
	case Is(f, Secret):
		return hidden
	case Is(f, Command):
		return cmp.Or(secret.Program(text), hidden)
	case Is(f, URL) || strings.Contains(text, "://"):
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Host == "" {
			return hidden
		}
		return secret.ShowURL(u)
	}
	return text
}

// addSecrets lists the secrets of a value as soon as it is read, since an error may repeat it. The value may yet be
// overridden, but a server that trainbot starts still inherits its variable.
func addSecrets(f *pflag.Flag, texts []string) {
	for _, text := range texts {
		if Is(f, Secret) {
			secret.Add(secret.OfHeaderLine(text)...)
		} else {
			secret.Add(secret.OfTyped(text)...)
		}
	}
}
