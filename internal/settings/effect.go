package settings

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const hidden = "(hidden)"

var (
	urlUser    = regexp.MustCompile(`(://)\S*@`)
	urlQuery   = regexp.MustCompile(`(://[^\s?#]*)[?#]\S*`)
	secretName = regexp.MustCompile(`(?i)token|secret|passw|credential|auth(?:$|[^o]|oriz)|api.?key`)
	// assignment finds such things as TOKEN=x and --password x in a command line.
	assignment = regexp.MustCompile(`([\w-]+=|--[\w-]+ +)("[^"]*"|'[^']*'|[^\s"'-]\S*)`)
)

// InEffect returns the flags that were set or have a default other than zero, without secrets, as values for JSON.
func InEffect(flags *pflag.FlagSet) map[string]any {
	all := map[string]any{}
	flags.VisitAll(func(f *pflag.Flag) {
		texts := Texts(f)
		isZero := len(texts) == 0 || slices.Contains([]string{"", "0", "0s", "false"}, texts[0])
		if !isZero || (f.Changed && f.Value.String() != f.DefValue) {
			all[f.Name] = shown(f, texts)
		}
	})
	return all
}

func shown(f *pflag.Flag, raw []string) any {
	texts := []string{}
	for _, text := range raw {
		if has(f, Secret) {
			text = hidden
		}
		texts = append(texts, withoutSecrets(text))
	}
	switch {
	case isPairs(f) && !has(f, Secret):
		pairs := map[string]string{}
		for _, text := range raw {
			key, value, _ := strings.Cut(text, "=")
			if secretName.MatchString(key) {
				value = hidden
			}
			pairs[strings.TrimSpace(key)] = withoutSecrets(value)
		}
		return pairs
	case IsList(f):
		return texts
	case jsonType(f) == "boolean":
		return texts[0] == "true"
	case jsonType(f) != "string" && json.Valid([]byte(texts[0])):
		return json.Number(texts[0])
	}
	return texts[0]
}

// withoutSecrets drops what may be a token from the URLs and commands in a text.
func withoutSecrets(text string) string {
	text = urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "$1"), "$1")
	return assignment.ReplaceAllStringFunc(text, func(match string) string {
		if name := assignment.FindStringSubmatch(match)[1]; secretName.MatchString(name) {
			return name + hidden
		}
		return match
	})
}
