#!/bin/sh
# Usage: keep_ptxas_report.sh REPORT COMMAND...
# Runs a compiler, keeps its messages in REPORT for the spill check, and passes on all but ptxas's statistics.
report=$1
shift
"$@" >"$report" 2>&1
status=$?
grep -Ev '^ptxas info|bytes stack frame' "$report" >&2
exit "$status"
