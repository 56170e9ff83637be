# AArch64 Linux under qemu, for scripts/test-cross.

loader=$tools/arm64/usr/lib/aarch64-linux-gnu
built=$native/cross/aarch64-unknown-linux-gnu/debug
driver=$built/deps/libweftcl.so
isas=scalar,simd128
emulator=(qemu-aarch64)
export QEMU_LD_PREFIX=$tools/arm64 QEMU_CPU=neoverse-n1 WEFT_TEST_EMULATOR=qemu-aarch64
inapplicable=(
    # qemu 7 fails when a forked child starts threads.
    a_forked_child a_fork_may_come
    # It ignores limits on address space.
    a_failed_allocation cannot_get_is_an_error where_no_thread_can_start
    # It has a thread of its own, which no test can pin.
    a_pinned_process openmp_does_not_confine
    # It cannot turn huge pages off.
    memory_is_touched
    # Like most Arm cores, it has no floating-point traps.
    floating_point_traps
)

prepare() {
    ln -f "$driver" "$built"
}

part_system() {
    aarch64-linux-gnu-gcc -O2 -ffp-contract=off -idirafter /usr/include examples/mandelbrot.c \
        -L "$loader" -lOpenCL -o "$work/mandelbrot"
    OCL_ICD_VENDORS=$driver "${emulator[@]}" "$work/mandelbrot"
    "${emulator[@]}" "$built/weftcl" build spirv-tests/cases/barriers/reverse.cl

    local bytes
    for bytes in 16384 65536; do
        echo "with pages of $bytes bytes"
        QEMU_PAGESIZE=$bytes part_back-ends simd128::accesses
        QEMU_PAGESIZE=$bytes part_host
        QEMU_PAGESIZE=$bytes part_generated --count 10
    done
    echo "with no optional feature, such as atomics in one instruction"
    QEMU_CPU=cortex-a53 part_back-ends simd128::atomics
    QEMU_CPU=cortex-a53 part_cases spirv-tests/cases/{atomics,pipes}/*.cl
}
