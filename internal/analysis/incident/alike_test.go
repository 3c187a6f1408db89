package incident

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

func withSymptom(kind reconcile.Kind, detail string, c *cause.Cause, fields ...string) *result.Incident {
	i := &result.Incident{Incident: reconcile.Incident{Kind: kind, Detail: detail}, Cause: c}
	for _, field := range fields {
		i.Diff = append(i.Diff, reconcile.Difference{Field: field})
	}
	return i
}

func TestAlikeByCauseOrElseBySymptom(t *testing.T) {
	mismatch := func(kind cause.Kind, fields ...string) *result.Incident {
		return withSymptom(reconcile.KindMismatch, "", &cause.Cause{Kind: kind, Field: fields[0]}, fields...)
	}
	silent, diff, unknown := cause.SilentChange, cause.Diff, cause.Unknown
	crash := func(how string) *result.Incident { return withSymptom(reconcile.KindOutage, how, nil) }
	stall := func(detail string) *result.Incident { return withSymptom(reconcile.KindStall, detail, nil) }
	for name, c := range map[string]struct {
		earlier, later *result.Incident
		same           bool
	}{
		"one cause":                    {mismatch(silent, "speed"), mismatch(silent, "speed", "nodes"), true},
		"another field":                {mismatch(silent, "speed"), mismatch(silent, "cars", "speed"), false},
		"a silent change, then a diff": {mismatch(silent, "cars"), mismatch(diff, "cars"), true},
		"a diff, then a silent change": {mismatch(diff, "cars"), mismatch(silent, "cars"), false},
		"a known cause is not lost":    {mismatch(silent, "speed"), mismatch(unknown, "speed"), false},
		"unknown, a field in common":   {mismatch(unknown, "speed", "nodes"), mismatch(unknown, "nodes"), true},
		"unknown, no field in common":  {mismatch(unknown, "speed"), mismatch(unknown, "cars"), false},
		"unknown, then explained":      {mismatch(unknown, "speed"), mismatch(silent, "speed"), true},
		"a desync and a crash":         {mismatch(unknown, "speed"), crash("exit status 2"), false},
		"two exit statuses":            {crash("exit status 1"), crash("exit status 2"), false},
		"stalls at two ticks":          {stall("no bundle after tick 12"), stall("no bundle after tick 345"), true},
	} {
		assert.Equal(t, c.same, Alike(c.earlier, c.later), name)
	}
}
