# Windows under Wine, for scripts/test-cross.

loader=$tools/windows-loader
built=$native/cross/x86_64-pc-windows-gnu/debug
# Users' paths have spaces and accents.
installed="$work/Wéft files"
driver=$installed/weftcl.dll
isas=scalar,simd128,avx2,avx512
emulator=(wine)
inapplicable=()
export WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# It takes Khronos's loader, and neither asks for .NET and a browser nor opens a window on a crash.
export WINEDLLOVERRIDES='opencl=n;mscoree,mshtml,winedbg.exe,winemenubuilder.exe='

mingw() {
    x86_64-w64-mingw32-gcc -O2 -Wall -ffp-contract=off -idirafter /usr/include "$@"
}

prepare() {
    local system32=$WINEPREFIX/drive_c/windows/system32
    [[ -d $system32 ]] || wine wineboot --init
    cp --remove-destination "$loader/OpenCL.dll" "$system32/opencl.dll"
    mingw -shared scripts/cross/bcryptprimitives.c -o "$system32/bcryptprimitives.dll"
    mkdir -p "$installed"
    ln -f "$built/deps/weftcl.dll" "$built/weftcl.exe" "$installed"
    wine "$installed/weftcl.exe" install
    # Generated kernels use the cache, and must not find an earlier run's code in it.
    wine "$installed/weftcl.exe" cache clear >/dev/null
}

# expect TEXT COMMAND...
expect() {
    local output
    output=$("${@:2}" 2>&1) || true
    [[ $output == *"$1"* ]] || { printf '%s\nThat lacks "%s".\n' "$output" "$1" >&2 && false; }
}

part_system() {
    local weftcl=(wine "$installed/weftcl.exe") isa
    CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine scripts/cross-cargo windows test --quiet --package weft-os --lib
    mingw examples/mandelbrot.c -L "$loader" -lOpenCL -l:libwinpthread.a -o "$work/mandelbrot.exe"
    "${weftcl[@]}" run -- "$work/mandelbrot.exe"
    "${weftcl[@]}" doctor

    mingw scripts/cross/unwind.c -L "$loader" -lOpenCL -o "$work/unwind.exe"
    for isa in scalar simd128 ""; do WEFT_ISA=$isa wine "$work/unwind.exe"; done

    "${weftcl[@]}" cache clear
    WEFT_CACHE=all wine "$work/unwind.exe"
    expect 'AppData\Local\weftcl: ' "${weftcl[@]}" cache
    [[ $("${weftcl[@]}" cache) != *": 0 entries"* ]]
    WEFT_CACHE=all wine "$work/unwind.exe"

    expect Removed "${weftcl[@]}" uninstall
    expect "finds no platform" "${weftcl[@]}" devices
    expect "There is no" "${weftcl[@]}" uninstall
}
