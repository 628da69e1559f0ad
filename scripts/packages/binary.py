"""Builds the assay binary, and names its version and platform."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command: str) -> str:
    """Returns what a command prints, or nothing if it fails."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else ""


def commit() -> str:
    return output_of("git", "rev-parse", "HEAD")


def version() -> str:
    """Returns the release's version, or else one that names the commit. npm takes both."""
    tag = output_of("git", "describe", "--tags", "--exact-match", "--match", "v[0-9]*")
    found = os.environ.get("ASSAY_BUILD_VERSION") or tag[1:] or commit() and f"0.0.0-g{commit()[:7]}"
    if not found:
        raise SystemExit("assay's version comes from git, and this is no clone; set ASSAY_BUILD_VERSION")
    return found


def wheel_version() -> str:
    return version().replace("-g", "+g")


def platform() -> str:
    """Returns the platform to package for, in Go's words, such as linux_amd64."""
    found = os.environ.get("ASSAY_BUILD_PLATFORM") or "_".join(
        output_of("go", "env", "GOOS", "GOARCH").split()
    )
    if not found:
        raise SystemExit("building assay from source takes Go 1.21 or later on PATH, and a wheel takes none")
    return found


def file_name(for_platform: str) -> str:
    return "assay.exe" if for_platform.startswith("windows") else "assay"


def build(folder: Path) -> Path:
    path = folder / file_name(platform())
    module = output_of("go", "list", "-m")
    flags = f"-s -w -X main.version={version()} -X {module}/internal/version.commit={commit()}"
    command = ["go", "build", "-ldflags", flags, "-o", str(path), "./cmd/assay"]
    subprocess.run(command, cwd=ROOT, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    return path
