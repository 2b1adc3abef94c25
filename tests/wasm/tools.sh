#!/usr/bin/env bash
# What `./dev tools` runs for each machine: two large programs, on problems whose answers are known.
# usage: tools.sh BOOLECTOR.wasm YOSYS_FOLDER COMMAND...
# With an empty YOSYS_FOLDER it runs Boolector alone.
set -euo pipefail
cd "$(dirname "$0")"

boolector=$1 yosys=$2
shift 2
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# usage: expect STATUS PATTERN COMMAND...
expect() {
    local status=0
    "${@:3}" >"$work/printed" 2>&1 || status=$?
    if ((status != $1)) || ! tr -d '\n' <"$work/printed" | grep -q "$2"; then
        tail -n 20 "$work/printed" >&2
        echo "tools: expected status $1 and \`$2\`, and the status was $status: ${*:3}" >&2
        exit 1
    fi
}

# A solver's status is 10 when there is a solution.
expect 10 '^sat.*(p (_ bv1009 16)).*(q (_ bv1013 16))' "$@" "$boolector" --dir . -- -d factors.smt2
echo "tools: Boolector is right under $*"
[[ -n $yosys ]] || exit 0

run_yosys=("$@" "$yosys/yosys.wasm" --dir . --dir "$yosys/share::/share" --dir "$work::/tmp" --)
prove='miter -equiv -flatten -make_assert direct by_parts miter; sat -verify -prove-asserts miter'
expect 0 'no model found: SUCCESS' "${run_yosys[@]}" -p "read_verilog adder.v; synth -noabc; $prove"
# Its shell goes on after a command fails, by catching a C++ exception.
expect 0 'ERROR: No such module.*still here' "${run_yosys[@]}" <<<$'cd absent\nlog still here'
echo "tools: Yosys is right under $*"
