package report

import (
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
)

// KeepFindings returns the error of a run only if no bot started. Otherwise what was found stands, and the error goes
// into the result as work left undone.
func KeepFindings(r *result.Result, err error) error {
	if err == nil || r.Bots.Started == 0 {
		return err
	}
	why := text.Line(secret.Hide(err.Error()))
	r.Goals = r.Goals.With(result.Goal{What: "remaining runs", Planned: 1, All: true, Why: why})
	return nil
}
