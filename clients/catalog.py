"""The clients and the peers."""

import ast
import gzip
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from . import applications
from .client import Client, Job, Measure, Outcomes, program, program_job, pytest_job, reader
from .install import Packages, home

PEERS = {
    "PoCL": (Packages(conda=["pocl-cpu=7.1"]), "lib/libpocl.so.2"),
    "Intel": (Packages(conda=["intel-opencl-rt=2026.2.0"]), "lib/intel-ocl-cpu/libintelocl.so"),
}


def libraries(client: str) -> Path:
    return Path(home(client), "usr/lib", sysconfig.get_config_var("MULTIARCH"))


PYOPENCL_TESTS = home("pyopencl") / "source/test"
PIGLIT = libraries("piglit") / "piglit"
read_piglit = reader(r'^PIGLIT: \{"result": "(?P<word>\w+)"', {"pass": "pass", "warn": "pass", "skip": "skip"})


def piglit_jobs() -> Iterator[Job]:
    for test in ElementTree.fromstring(gzip.decompress((PIGLIT / "tests/cl.xml.gz").read_bytes())):
        options = {option.attrib["name"]: ast.literal_eval(option.attrib["value"]) for option in test}
        name, *arguments = options.get("command") or ["cl-program-tester", PIGLIT / options["filename"]]
        # This one needs a display, and sharing with EGL.
        if not name.startswith("cl-interop"):
            yield Job(test.attrib["name"], [PIGLIT / "bin" / name, *arguments], read_piglit)


def read_clblast(output: str) -> Outcomes:
    """One outcome for each precision of the routine."""
    outcomes: Outcomes = {}
    for section in re.sub(r"\x1b\[\d+m", "", output).split("* Starting tests for the '")[1:]:
        counts = {word: int(count) for count, word in re.findall(r"(\d+) test\(s\) (\w+)", section)}
        failed = counts.get("failed") or (not counts and "All tests skipped" not in section)
        outcomes[section.partition("'")[0]] = "fail" if failed else "pass" if counts.get("passed") else "skip"
    return outcomes


def clblast_job(name: str, routine: str) -> Job:
    return Job(name, [home("clblast") / f"usr/bin/clblast_test_{routine}", "-q"], read_clblast)


def clblast_jobs() -> Iterator[Job]:
    for path in sorted(home("clblast").glob("usr/bin/clblast_test_*")):
        routine = path.name.removeprefix("clblast_test_")
        yield clblast_job(routine, routine)


HASH_MODES = {
    "md5": "0",
    "sha1": "100",
    "md5crypt": "500",
    "ntlm": "1000",
    "sha256": "1400",
    "sha512": "1700",
    "bcrypt": "3200",
    "scrypt": "8900",
    "sha3-256": "17400",
    "wpa": "22000",
}
CLPEAK = home("clpeak") / "usr/bin/clpeak"


def dpnp_job(name: str, *arguments: str) -> Job:
    return pytest_job(name, "dpnp", "-p", "clients.programs.sample", "--pyargs", *arguments)


def dpnp_jobs() -> Iterator[Job]:
    yield dpnp_job("tensor", "dpnp.tests.tensor")
    yield dpnp_job("cupy", "dpnp.tests.third_party.cupy", "dpnp.tests.third_party.cupyx")
    yield dpnp_job("numpy", "dpnp.tests", "--ignore-glob=*/tensor", "--ignore-glob=*/third_party")


CLIENTS = [
    Client(
        "pyopencl",
        Packages(pypi=["pyopencl==2026.1.5", "pytest==9.2.0", "mako", "scipy"], sources=["pyopencl==2026.1.5"]),
        jobs=lambda: [pytest_job(path.stem, "pyopencl", path) for path in sorted(PYOPENCL_TESTS.glob("test_*.py"))],
        timed=pytest_job("its tests of random numbers", "pyopencl", PYOPENCL_TESTS / "test_clrandom.py"),
        excused={"*::test_get_info[[]*": "PyOpenCL has no `Image.image`, which it skips for the peers by name"},
    ),
    Client(
        "piglit",
        Packages(debian=["piglit", "libegl1", "libglvnd0"], leave_out=["*/spec", "*/bin/[!c]*"]),
        jobs=piglit_jobs,
        timed=Job(
            "`vstore_half` in every width",
            [PIGLIT / "bin/cl-program-tester", PIGLIT / "generated_tests/cl/vstore/vstore_half-float-global.cl"],
            read_piglit,
        ),
        environment={"LD_LIBRARY_PATH": f"{libraries('piglit')}:{PIGLIT}/lib", "PIGLIT_SOURCE_DIR": PIGLIT},
        excused={
            "api@clcreateprogramwithbinary": "it makes a kernel without building the program",
            "api@clgetcommandqueueinfo": "it asks a host queue for CL_QUEUE_SIZE",
            "api@clgetdeviceinfo": "it wants the version to be OpenCL 1.1",
            "api@clgetextensionfunctionaddressforplatform": "the loader takes a null platform for the default one",
            "api@clgetkernelarginfo": "Weft keeps arguments' names without -cl-kernel-arg-info",
            "api@clsetkernelarg": "OpenCL 3.1 allows a local argument of no bytes",
            "program@build@include-directories": "Debian's package lacks its header",
        },
    ),
    Client(
        "clblast",
        Packages(debian=["clblast-tests", "libclblast1", "libblas3"], pypi=["pyopencl==2026.1.5"]),
        jobs=clblast_jobs,
        timed=clblast_job("its tests of the dot product", "xdot"),
        measures=[Measure("sgemm", program("clblast"), {"CLBlast SGEMM, 1024³ (GFLOP/s)": r"^GFLOPS (\S+)"})],
        environment={"LD_LIBRARY_PATH": f"{libraries('clblast')}:{libraries('clblast')}/blas"},
        excused={
            "xamax:iHAMAX": "its reference gives index 0 for halves",
            "x*batched:H????BATCHED": "it adds halves as integers, which makes alpha a NaN",
        },
    ),
    Client(
        "hashcat",
        Packages(debian=["hashcat", "hashcat-data", "libminizip1", "libxxhash0"]),
        jobs=lambda: [program_job(name, "hashcat", mode) for name, mode in HASH_MODES.items()],
        timed=program_job("finding an MD5 password by mask", "hashcat", HASH_MODES["md5"], "mask"),
        measures=[
            Measure(
                name, program("hashcat", HASH_MODES[name], "benchmark"), {f"hashcat {row} (MH/s)": r"^H/s (\S+)"}, 1e-6
            )
            for name, row in [("md5", "MD5"), ("sha256", "SHA-256")]
        ],
        environment={"LD_LIBRARY_PATH": libraries("hashcat")},
    ),
    Client(
        "opencv",
        Packages(pypi=["opencv-python-headless==4.14.0.94"]),
        jobs=lambda: [program_job("functions", "opencv")],
        timed=program_job("five image filters", "opencv", "cvtColor", "GaussianBlur", "resize", "Sobel", "Canny"),
        setting={"OPENCV_OPENCL_DEVICE": ":CPU:"},
        environment={"OPENCV_OPENCL_RAISE_ERROR": "1", "OPENCV_OPENCL_CACHE_DIR": "cache"},
    ),
    Client(
        "tinygrad",
        Packages(pypi=["tinygrad==0.14.0", "numpy"]),
        jobs=lambda: [program_job("tensors", "tinygrad")],
        timed=program_job("training a small network", "tinygrad", "training"),
        measures=[
            Measure("convnet", program("tinygrad", "--rate"), {"tinygrad ConvNet (images/s)": r"^images/s (\S+)"})
        ],
        setting={"DEV": "CL"},
    ),
    Client(
        "clpeak",
        Packages(debian=["clpeak"]),
        jobs=lambda: [
            Job("latency", [CLPEAK, "--kernel-latency"], reader(r"latency : \S+ (?P<word>us)", {"us": "pass"}))
        ],
        measures=[
            Measure(
                option.removeprefix("--"), [CLPEAK, option], {f"clpeak {row}": r"^ +(?:float|double|int)\d* +: (\S+)"}
            )
            for option, row in [
                ("--compute-sp", "float (GFLOP/s)"),
                ("--compute-dp", "double (GFLOP/s)"),
                ("--compute-integer", "int (GIOP/s)"),
                ("--global-bandwidth", "memory (GB/s)"),
            ]
        ],
    ),
    Client(
        "dpctl",
        Packages(pypi=["dpctl==0.22.1", "pytest==9.2.0", "cython", "setuptools"]),
        jobs=lambda: [pytest_job("all", "dpctl", "--pyargs", "dpctl.tests")],
        timed=pytest_job("its tests of programs", "dpctl", "--pyargs", "dpctl.tests.test_sycl_program"),
    ),
    Client(
        "dpnp",
        Packages(pypi=["dpnp==0.20.0", "dpctl==0.22.1", "pytest==9.2.0", "scipy"]),
        jobs=dpnp_jobs,
        timed=dpnp_job("its tests of sums", "dpnp.tests.test_sum"),
        excused={"*::TestMatvec::test_axes*": "its tolerance is too tight for a sum that cancels"},
    ),
    *applications.TUNED,
    *applications.HELD_OUT,
]
