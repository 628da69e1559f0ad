"""Puts the assay binary in the wheel: the one that ASSAY_BUILD_BINARY names, or else a new one."""

from __future__ import annotations

import os
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so one Linux wheel serves glibc and musl.
TAGS = {
    "linux_amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux_arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin_amd64": "macosx_12_0_x86_64",
    "darwin_arm64": "macosx_12_0_arm64",
    "windows_amd64": "win_amd64",
    "windows_arm64": "win_arm64",
}


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = runpy.run_path(str(Path(__file__).with_name("binary.py")))
        platform = binary["platform"]()
        self.folder = tempfile.TemporaryDirectory()
        path = os.environ.get("ASSAY_BUILD_BINARY") or binary["build"](Path(self.folder.name))
        build_data["shared_scripts"] = {str(path): binary["file_name"](platform)}
        build_data["pure_python"] = False
        if platform in TAGS:
            build_data["tag"] = f"py3-none-{TAGS[platform]}"
        else:
            build_data["infer_tag"] = True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
