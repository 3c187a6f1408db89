package locust

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

//go:embed locustfile.py
var locustfile string

// Option is a flag of trainbot that the master takes, and hands to its workers.
type Option struct {
	Name, Help string
	// Switch is set if it takes no value.
	Switch  bool
	Choices []string
}

// Locustfile returns the master's side. program is the trainbot that the master tries first, to pack its job.
func Locustfile(program string, options []Option) string {
	var table strings.Builder
	for _, o := range options {
		choices, _ := json.Marshal(append([]string{}, o.Choices...)) // a list of plain words is the same in Python
		action := "append"
		if o.Switch {
			action = "store_true"
		}
		fmt.Fprintf(&table, "    %q: (%q, %s, %q),\n", o.Name, action, choices, o.Help)
	}
	return strings.NewReplacer(
		`PROGRAM = ""`, "PROGRAM = "+strconv.Quote(program),
		"= {}  # filled in", "= {\n"+table.String()+"}",
	).Replace(locustfile)
}
