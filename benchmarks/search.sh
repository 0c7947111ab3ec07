#!/usr/bin/env bash
# What each priority and beam saves and loses. Usage: benchmarks/search.sh wsj|wsj-markov [FLAG ...]
# The treebank is in $DEDUCE_CORPORA/treebank, or else among NLTK's data.
set -euo pipefail
grammar=$1
shift
configs=$(mktemp -d)
trap 'rm -rf "$configs"' EXIT
python "$(dirname "$0")/corpus.py" "$configs"
echo 'span-beam = 6' >"$configs/span-beam-6.toml"
echo 'span-beam = 12' >"$configs/span-beam-12.toml"
printf 'priority = "boundary"\noverparse = 1\n' >"$configs/boundary-first.toml"
printf 'priority = "boundary"\nbeam = 300\n' >"$configs/boundary-beam-300.toml"
printf 'priority = "boundary"\nbeam-delta = 12\n' >"$configs/boundary-delta-12.toml"
rows=(--config fast)
for config in "$configs"/*.toml; do rows+=(--config "$config"); done
deduce compare "$configs/$grammar.pcfg" --input "$configs/wsj-dev.txt" \
  --priority none,inside,astar,per-word,left-outside,boundary "${rows[@]}" "$@"
