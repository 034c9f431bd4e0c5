#!/bin/sh
# Usage: fuzz/run.sh TARGET [SECONDS]. It needs cargo-fuzz, and no nightly compiler.
set -eu
cd "$(dirname "$0")"
mkdir -p "corpus/$1"
split -l 1 "seeds/$1.txt" "corpus/$1/seed-"
cargo fuzz run --fuzz-dir . --dev --sanitizer none "$1" -- \
    -max_total_time="${2:-600}" -timeout=10 -max_len=2048
