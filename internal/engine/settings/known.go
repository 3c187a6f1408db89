package settings

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/engine/config"
)

// KnownBugs are those that a team has filed, and looks past.
type KnownBugs struct {
	_ config.Heading `help:"Checking"`

	Known []string `is:"public" help:"list a filed bug apart and do not fail on it, by the [RULE] in its report"`
}

// KnownRules refuses a rule that no cause can have.
func (s *KnownBugs) KnownRules() (result.KnownRules, error) {
	return ParseEach("--known", s.Known, parseRule)
}

func parseRule(text string) (string, error) {
	rule := strings.Trim(text, " /")
	// Only the game's rules are a fixed list. The others are built from what a run finds.
	given, choices := rule, cause.GameRules
	if kind, _, _ := strings.Cut(rule, "/"); kind != "game" || rule == kind {
		given, choices = kind, []string{"game"}
		for _, kind := range cause.Kinds {
			if kind != cause.Unknown {
				choices = append(choices, string(kind))
			}
		}
	}
	if slices.Contains(choices, given) {
		return rule, nil
	}
	return "", fmt.Errorf("no rule starts with %q; %s", given, yamlfile.Suggest(given, choices))
}
