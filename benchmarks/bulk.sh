#!/bin/sh
# Summarizes 2 KB documents against the built-in simulator with a 256 MB heap, then runs the
# finished job again. Usage: benchmarks/bulk.sh [COUNT...]   (default: 20000 200000)
# Needs about 5 KB of temporary space a document.
set -eu
sluice=$(dirname -- "$0")/../sluice
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$sluice" --version >/dev/null
[ $# -gt 0 ] || set -- 20000 200000

now() { perl -MTime::HiRes=time -e 'print time'; }

measure() {
  start=$(now)
  JAVA_OPTS="-Xmx256m -Xlog:gc:file=$work/gc.log::filecount=0 ${JAVA_OPTS:-}" \
    "$sluice" summarize "$work/in.jsonl" --out "$work/out.jsonl" --simulate 2>"$work/report" ||
    { cat "$work/report" >&2; exit 1; }
  end=$(now)
  [ "$(wc -l <"$work/out.jsonl")" -eq "$count" ]
  calls=$(sed -n 's/.*This run: \([0-9,]*\) call.*/\1/p' "$work/report")
  # The least in use after a collection in the run's second half: a leak would raise this floor.
  heap=$(sed -n 's/.*->\([0-9]*\)M(.*/\1/p' "$work/gc.log" |
    awk '{ mb[NR] = $1 } END { low = mb[NR]; for (i = NR; i > NR / 2; i--) if (mb[i] < low) low = mb[i]; print low }')
  awk -v n="$count" -v run="$1" -v s="$start" -v e="$end" -v calls="$calls" -v heap="$heap" \
    'BEGIN { printf "%9d  %-6s %8s %8.1f %8.0f %8s\n", n, run, calls, e - s, n / (e - s), heap }'
}

echo 'documents  run       calls  seconds   docs/s  heap MB'
for count; do
  rm -f "$work"/*
  awk -v n="$count" 'BEGIN {
    words = split("the river rose after a week of rain and engineers opened every gate along its lower reach while farmers moved their herds to higher ground", word)
    for (i = 0; i < 1000; i++) {
      for (j = 0; j < 16; j++) sentence[i] = sentence[i] (j ? " " : "") word[1 + int(rand() * words)]
    }
    for (i = 1; i <= n; i++) {
      text = "Report " i "."
      while (length(text) < 2000) text = text " " sentence[int(rand() * 1000)] "."
      printf "{\"id\":\"doc-%d\",\"text\":\"%s\"}\n", i, text
    }
  }' >"$work/in.jsonl"
  measure first
  measure again
done
