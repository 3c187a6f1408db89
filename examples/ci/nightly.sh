#!/bin/sh
# Runs the nightly test, and compares it with the last good run. It exits with trainbot's code.
# The reports go to ./report. Keep ./baseline from one job to the next.
set -u

trainbot load --config "$(dirname "$0")/nightly.yaml" --label "build=${BUILD:-unknown}" --out report
code=$?

rm -f report/compare.md report/compare.json
if [ -f baseline/summary.json ] && [ -f report/summary.json ]; then
	trainbot compare baseline report --out report \
		--fail-on 'tick_gap:p(99)>+20%' --fail-on 'errors:count>+0' --fail-on cause
	compared=$?
	[ "$code" -ne 0 ] || code=$compared
fi

if [ "$code" -eq 0 ]; then
	mkdir -p baseline && cp report/summary.json baseline/
fi
exit "$code"
