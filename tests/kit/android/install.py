"""Fetches the x86_64 libraries that Android apps get from Maven, and makes them load on Linux.

python tests/kit/android/install.py RELEASE FOLDER PATCHELF
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

LIBRARIES = {
    "tensorflow-lite": "libtensorflowlite_jni.so",
    "tensorflow-lite-gpu": "libtensorflowlite_gpu_jni.so",
}
SHIM = Path(__file__).with_name("bionic.c")
ON_LINUX = {
    "libEGL.so": "libEGL.so.1",
    "libGLESv2.so": "libGLESv2.so.2",
    "libGLESv3.so": "libGLESv2.so.2",
    "libc.so": "libc.so.6",
    "libdl.so": "libdl.so.2",
    "liblog.so": "libbionic.so",
    "libm.so": "libm.so.6",
}
WEAK_VERSION = 2


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def weaken_versions(library: Path) -> None:
    """glibc's loader would insist on Android's names for the versions of its libraries."""
    needs = output_of("readelf", "-VW", library).partition("Version needs")[2]
    start = int(re.findall(r"Offset: (0x\w+)", needs)[0], 16)
    data = bytearray(library.read_bytes())
    for offset in re.findall(r"(0x\w+):\s+Name:", needs):
        data[start + int(offset, 16) + 4] |= WEAK_VERSION
    library.write_bytes(data)


def relink(library: Path, patchelf: str, renames: Path) -> None:
    versioned = re.findall(r"(\w+)@LIBC", output_of("nm", "-Du", library))
    for edit in (
        [word for symbol in versioned for word in ("--clear-symbol-version", symbol)],
        [word for pair in ON_LINUX.items() for word in ("--replace-needed", *pair)],
        ["--rename-dynamic-symbols", str(renames)],
        ["--set-rpath", "$ORIGIN"],
    ):
        output_of(patchelf, *edit, library)
    weaken_versions(library)


def main(release: str, folder: Path, patchelf: str) -> None:
    """The libraries then need libbionic.so beside them, which tests/setup.sh builds."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        renames = Path(scratch, "renames")
        wrapped = sorted(set(re.findall(r"bionic_(\w+)\(", SHIM.read_text())))
        renames.write_text("".join(f"{name} bionic_{name}\n" for name in wrapped))
        for artifact, name in LIBRARIES.items():
            wanted = f"-Dartifact=org.tensorflow:{artifact}:{release}:aar"
            copy = ["mvn", "-B", "-q", "dependency:copy", wanted, f"-DoutputDirectory={scratch}"]
            subprocess.run(copy, cwd=scratch, check=True)
            with zipfile.ZipFile(Path(scratch, f"{artifact}-{release}.aar")) as archive:
                (folder / name).write_bytes(archive.read(f"jni/x86_64/{name}"))
            relink(folder / name, patchelf, renames)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
