#!/bin/sh
# nightly.sh [URL]
#
# Runs the nightly test, and compares it with the last good run. It exits with trainbot's code.
# The reports go to ./report. Keep ./baseline from one job to the next.
# With NEW_BASELINE=true, a run that passes becomes the baseline whatever the comparison says.
set -u

# The scenario has a world of its own, so it goes only to a server that the command or its config names.
if [ $# -eq 0 ] && [ -n "${TRAINBOT_URL+set}" ]; then
	set -- "$TRAINBOT_URL"
fi

# This first moves an earlier night's reports, and its comparison, to report/earlier/N.
trainbot load "$@" --config "$(dirname "$0")/nightly.yaml" --label "build=${BUILD:-unknown}" --out report
code=$?

if [ "$code" -ne 2 ] && [ -f baseline/summary.json ] && [ -f report/summary.json ]; then
	trainbot compare baseline report --out report \
		--fail-on 'tick_gap:p(99)>+20%' --fail-on 'errors:count>+0' --fail-on cause
	compared=$?
	if [ "$code" -eq 0 ] && [ "${NEW_BASELINE:-}" != true ]; then
		code=$compared
	fi
fi

if [ "$code" -eq 0 ]; then
	mkdir -p baseline && cp report/summary.json baseline/
	code=$?
fi
exit "$code"
