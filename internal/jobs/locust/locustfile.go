package locust

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/engine/config"
)

//go:embed locustfile.py
var locustfile string

// Locustfile returns the master's side, which has an option for each setting of a job. program is the trainbot that
// the master tries first, to pack its job.
func Locustfile(program string) string {
	var table strings.Builder
	addOption := func(name, action string, choices []string, help string) {
		list, _ := json.Marshal(append([]string{}, choices...)) // a list of plain words is the same in Python
		fmt.Fprintf(&table, "    %q: (%q, %s, %q),\n", name, action, list, help)
	}
	for _, name := range []string{"config", "label"} {
		addOption(name, "append", nil, "as --"+name+" of trainbot worker")
	}
	for _, f := range jobFlags() {
		action := "append"
		if f.NoOptDefVal != "" {
			action = "store_true"
		}
		if _, help := pflag.UnquoteUsage(f); !config.Is(f, config.Local) {
			addOption(f.Name, action, config.Choices(f), help)
		}
	}
	return strings.NewReplacer(
		`PROGRAM = ""`, "PROGRAM = "+strconv.Quote(program),
		"= {}  # filled in", "= {\n"+table.String()+"}",
	).Replace(locustfile)
}
