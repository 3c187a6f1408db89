package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/refserver/world"
)

// finding is one bug, with the simplest way to it so far.
type finding struct {
	best *repro
	// triggers are all the ways to it that have been shrunk.
	triggers []trigger
	// shown and incident are what the summary has of it.
	shown    result.Finding
	incident result.Incident
}

// examine shrinks the incidents of some episodes, unless a finding accounts for them. The first context ends with an
// interrupt, and the second also when the time is up.
func (h *hunter) examine(ctx, shrinking context.Context, episodes []*attempt) error {
	for _, a := range episodes {
		for i := range a.incidents {
			// With no time to shrink it, an incident is kept only if it cannot be a known one.
			r := a.repro(i)
			if !h.hasEnough() && !h.isExplained(r) && (shrinking.Err() == nil || !h.resemblesFinding(r)) {
				if err := h.pursue(ctx, shrinking, r); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (h *hunter) resemblesFinding(r *repro) bool {
	return slices.ContainsFunc(h.findings, func(f *finding) bool {
		return alikeEitherWay(&r.incident, &f.best.incident)
	})
}

// pursue shrinks a repro, and adds it to the findings or to the one whose bug it turns out to have.
func (h *hunter) pursue(ctx, shrinking context.Context, first *repro) error {
	f := &finding{shown: result.Finding{StepsAtFirst: first.size(), FoundAfter: time.Since(h.started).Seconds()}}
	known, mayBeKnown := h.findings, h.resemblesFinding(first)
	defer h.setShrinking(0)
	s := &shrinker{hunter: h, ctx: shrinking, tried: map[string]int{}, better: func(r *repro) {
		h.setShrinking(max(1, r.size()))
		if !mayBeKnown {
			h.keep(f, measured{repro: r, wait: h.finalWait(r)}, false)
		}
	}}
	if !mayBeKnown {
		h.Note(fmt.Sprintf("found after %d steps: %s", first.size(), causeOf(&first.incident)))
	}
	s.adopt(first)
	result, shrunk := s.settle(ctx)

	way := triggerOf(result.repro)
	at := slices.IndexFunc(known, func(k *finding) bool {
		return slices.ContainsFunc(k.triggers, func(t trigger) bool { return t.sameBug(&way) })
	})
	// The episode's own symptom may differ from the shrunk one's, and is to be known again too.
	ways := []trigger{way, way}
	ways[1].incident = first.incident
	switch {
	case at >= 0:
		h.discard(f)
		k := known[at]
		k.triggers = append(k.triggers, ways...)
		if shrunk && result.size() < k.best.size() && result.share() >= k.shown.Reproduced {
			k.shown.StepsAtFirst = first.size()
			h.keep(k, result, true)
		}
		if !mayBeKnown {
			h.Note("that is the bug of " + k.shown.Scenario + " again")
		}
	case shrunk || !mayBeKnown:
		f.triggers = ways
		h.keep(f, result, shrunk)
		h.Found(&f.shown)
	}
	return s.err
}

func (h *hunter) setShrinking(steps int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shrinking = steps
}

// causeOf gives an incident that has no cause, such as a crash, an unknown one.
func causeOf(i *result.Incident) *cause.Cause {
	return cmp.Or(i.Cause, &cause.Cause{Kind: cause.Unknown, Text: fmt.Sprintf("%s: %s", i.Kind, i.Detail)})
}

// scenario writes all of a repro's file that bears on how it is played.
func (h *hunter) scenario(m measured) string {
	text := fmt.Sprintf("seed: %d\n", h.Seed)
	if h.world != nil && h.From != nil && h.From.WorldText != "" {
		text += "world: " + h.From.WorldText + "\n"
	} else if h.world != nil {
		text += "world: " + worldYAML(h.world) + "\n"
	}
	if h.startTick > 0 {
		text += fmt.Sprintf("start_tick: %d\n", h.startTick)
	}
	if len(m.steps) > 0 {
		text += "allow_refusals: true # a refusal may be the fix\n"
	}
	return text + m.yaml()
}

func worldYAML(w *world.Config) string {
	text := fmt.Sprintf("{preset: %s, trains: %d", cmp.Or(w.Preset, world.Presets[0]), w.Trains)
	if w.Nodes != 0 {
		text += fmt.Sprintf(", nodes: %d", w.Nodes)
	}
	if w.Blocks != 0 {
		text += fmt.Sprintf(", blocks: %d", w.Blocks)
	}
	return text + "}"
}

// keep writes a finding's files and shows it in the summary. A file that cannot be written is a warning, since the
// summary still has the steps.
func (h *hunter) keep(f *finding, m measured, shrunk bool) {
	shown, incident := f.shown, m.incident
	shown.Cause, shown.Text, shown.Steps = causeOf(&incident), m.yaml(), m.stepsWithWait()
	shown.Reproduced, shown.Plays, shown.Shrunk = m.share(), m.plays, shrunk
	shown.PlayFlags, shown.DoneAfter = h.PlayFlags, time.Since(h.started).Seconds()
	var err error
	if shown.Scenario == "" {
		shown.Scenario, err = userfile.WriteNumbered(h.OutDir, "repro-", ".yaml", nil)
	}
	if err == nil {
		stem := strings.TrimSuffix(shown.Scenario, ".yaml")
		write := func(path string, content []byte) string {
			if len(content) == 0 {
				_ = os.Remove(path) // an earlier repro of this finding may have had one
				return ""
			}
			err = errors.Join(err, userfile.Write(path, content))
			return path
		}
		command := text.Line(strings.TrimSpace(filepath.Base(shown.Scenario) + " " + h.PlayFlags))
		description := action.Quote(text.Clip(text.Line(shown.Cause.String()), 500))
		top := fmt.Sprintf(fileTop, command, filepath.Base(stem), description)
		write(shown.Scenario, []byte(top+h.scenario(m)))
		shown.Recording, shown.ServerOutput = write(stem+".tbrec", m.recording), write(stem+".log", m.serverOutput)
	}
	incident.Recording = shown.Recording
	if err != nil {
		h.warn(err.Error())
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	f.best, f.shown, f.incident = m.repro, shown, incident
	if !slices.Contains(h.findings, f) {
		h.findings = append(h.findings, f)
	}
}

const fileTop = `# Found by trainbot hunt. While the bug is there, this fails:
#   trainbot play %s
name: %s
description: %s
`

func (h *hunter) discard(f *finding) {
	for _, path := range []string{f.shown.Scenario, f.shown.Recording, f.shown.ServerOutput} {
		_ = os.Remove(path) // it may have none
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.findings = slices.DeleteFunc(h.findings, func(other *finding) bool { return other == f })
}
