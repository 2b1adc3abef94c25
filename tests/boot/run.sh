#!/usr/bin/env bash
# What `./dev boot` runs for each machine: the native engine's tests, and the release on Boolector, on a real kernel.
# usage: run.sh FOLDER MACHINE TOOLS RELEASE BOOLECTOR.wasm CARGO_ARGUMENT...
set -euo pipefail
cd "$(dirname "$0")"

folder=$1 machine=$2 tools=$3 release=$4 boolector=$5
shift 5
./fetch.sh "$folder" qemu
./fetch.sh "$folder" "$machine"

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$work"/root/{dev,proc,tmp}
tests=$(cargo test --no-run --message-format=json-render-diagnostics "$@" | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
"$tools-strip" "$tests" -o "$work/root/tests"
cp "$release" "$work/root/ppcjit"
cp "$boolector" "$work/root/boolector.wasm"
cp ../wasm/factors.smt2 "$work/root"
"$tools-gcc" -O1 -Wall -Wextra -Werror -static -s init.c -o "$work/root/init"
(cd "$work/root" && find . | cpio --quiet --create --format=newc) >"$work/initrd"

case $machine in
# Linux uses the hashed page table on a POWER8, and the radix tree on a POWER9.
pseries) qemu=qemu-system-ppc64 board=pseries,x-vof=on console=hvc0 cpus='power8 power9' ;;
# With graphics on and no screen the firmware has no console, and then hangs on a G4.
mac99) qemu=qemu-system-ppc board=mac99,graphics=off console=ttyPZ0 cpus='750 7400 7450' ;;
esac

parts=$folder/qemu
libraries=$(cc -print-multiarch)
for cpu in $cpus; do
    echo "boot: $machine with a $cpu"
    LD_LIBRARY_PATH=$parts/usr/lib/$libraries:$parts/lib/$libraries timeout --foreground 900 "$parts/usr/bin/$qemu" \
        -L "$parts/usr/share/qemu" -M "$board" -cpu "$cpu" -m 1G -nodefaults -display none -serial stdio -no-reboot \
        -kernel "$folder/$machine.vmlinux" -initrd "$work/initrd" \
        -append "console=$console quiet panic=-1 -- --color=never" </dev/null | tee "$work/log"
    for line in '^init: /tests exited with 0' '^test result: ok. [1-9]' '(p (_ bv1009 16))' '(q (_ bv1013 16))' '^init: /ppcjit exited with 10'; do
        if ! grep -q "$line" "$work/log"; then
            echo "boot: on $machine with a $cpu, no line matches \`$line\`" >&2
            exit 1
        fi
    done
done
