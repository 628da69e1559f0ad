"""Writes assay's packages to dist.

With no argument it builds for this machine, and writes an archive, a wheel and the npm tarballs.
With a binary's path, as in a release, it writes that platform's wheel and npm tarball, and the npm
tarball that chooses among the platforms.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import binary

NAME = "assay-eval"
DIST = binary.ROOT / "dist"
NODE_SYSTEMS = {"linux": "linux", "darwin": "darwin", "windows": "win32"}
NODE_PROCESSORS = {"amd64": "x64", "arm64": "arm64"}
# The same files as in .goreleaser.yaml.
ARCHIVED = ["LICENSE", "licenses/*", "README.md", "docs/**/*.*", "examples/*/*/*.md"]
ARCHIVED += [f"examples/*/*.{extension}" for extension in ("md", "py", "yaml", "json", "jsonl")]


def copy(patterns: list[str], folder: Path) -> None:
    for pattern in patterns:
        for file in binary.ROOT.glob(pattern):
            copied = folder / file.relative_to(binary.ROOT)
            copied.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copied)


def write_archive(program: Path, folder: Path) -> None:
    copy(ARCHIVED, folder)
    shutil.copy(program, folder)
    name = str(DIST / f"assay_{binary.version()}_{binary.platform()}")
    if program.suffix:
        shutil.make_archive(name, "zip", folder)
        return
    with tarfile.open(f"{name}.tar.gz", "w:gz") as archive:
        for entry in sorted(folder.iterdir()):
            archive.add(entry, entry.name)


def write_wheel(program: Path) -> None:
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(DIST), "."]
    env = {**os.environ, "ASSAY_BUILD_BINARY": str(program), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    subprocess.run(command, cwd=binary.ROOT, env=env, check=True)


def pack(folder: Path, **fields: object) -> None:
    common = {"version": binary.version(), "description": "The assay command", "license": "Apache-2.0"}
    copy(["LICENSE", "licenses/*"], folder)
    (folder / "package.json").write_text(json.dumps({**common, **fields}, indent=2) + "\n")
    npm = shutil.which("npm") or sys.exit("the npm tarballs take npm on PATH")
    name = subprocess.check_output([npm, "pack", "--silent"], cwd=folder, text=True).strip()
    # In a release, the builds of several platforms write the main tarball at once.
    Path(shutil.move(folder / name, DIST / f"{name}.{os.getpid()}")).replace(DIST / name)


def write_npm_tarballs(program: Path, folder: Path, released: bool) -> None:
    system, processor = binary.platform().split("_")
    system, processor = NODE_SYSTEMS[system], NODE_PROCESSORS[processor]
    own = f"{NAME}-{system}-{processor}"
    inner = folder / "node_modules" / own
    inner.mkdir(parents=True)
    shutil.copy(program, inner)
    pack(inner, name=own, os=[system], cpu=[processor])

    shutil.copy(binary.ROOT / "npm" / "assay.cjs", folder)
    copy(["README.md"], folder)
    names = [f"{NAME}-{s}-{p}" for s in NODE_SYSTEMS.values() for p in NODE_PROCESSORS.values()]
    # What is not released has no packages in a registry to depend on, so it carries its one binary.
    dependencies = dict.fromkeys(names if released else [own], binary.version())
    bundled = [] if released else [own]
    pack(
        folder,
        name=NAME,
        bin={"assay": "assay.cjs"},
        optionalDependencies=dependencies,
        bundleDependencies=bundled,
    )


def write_checksums() -> None:
    files = sorted(file for file in DIST.iterdir() if file.is_file())
    lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files]
    (DIST / "checksums.txt").write_text("".join(lines))


def main(folder: Path, released: bool) -> None:
    program = Path(sys.argv[1]).resolve() if released else binary.build(folder)
    if not released:
        shutil.rmtree(DIST, ignore_errors=True)
        DIST.mkdir()
        write_archive(program, folder / "archive")
    write_wheel(program)
    write_npm_tarballs(program, folder / "npm", released)
    if not released:
        write_checksums()
        print(*sorted(file.relative_to(binary.ROOT) for file in DIST.iterdir()), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), released=len(sys.argv) > 1)
