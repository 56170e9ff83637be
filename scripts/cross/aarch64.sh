# AArch64 Linux under qemu, for scripts/test-cross.

loader=$tools/arm64/usr/lib/aarch64-linux-gnu
built=$native/cross/aarch64-unknown-linux-gnu/debug
driver=$built/deps/libweftcl.so
isas=scalar,simd128
emulator=(qemu-aarch64 -L "$tools/arm64")

prepare() {
    ln -f "$driver" "$built"
}

part_system() {
    aarch64-linux-gnu-gcc -O2 -ffp-contract=off -idirafter /usr/include examples/mandelbrot.c \
        -L "$loader" -lOpenCL -o "$work/mandelbrot"
    OCL_ICD_VENDORS=$driver "${emulator[@]}" "$work/mandelbrot"
    "${emulator[@]}" "$built/weftcl" build spirv-tests/cases/barriers/reverse.cl

    local scenario bytes
    for scenario in a_small_stack_is_enough a_kernel_may_wait_for_the_host an_exit_handler_may_launch_a_kernel \
        a_process_may_exit_with_work_queued signal_handlers_and_the_rounding_mode_are_left_alone; do
        echo "$scenario"
        WEFT_TEST_SCENARIO=$scenario "${emulator[@]}" "$(executable host-)"
    done
    for bytes in 16384 65536; do
        echo "with pages of $bytes bytes"
        QEMU_PAGESIZE=$bytes part_back-ends simd128::accesses
        QEMU_PAGESIZE=$bytes part_generated --count 3
    done
    echo "with no optional feature, such as atomics in one instruction"
    QEMU_CPU=cortex-a53 part_back-ends simd128::atomics
}
