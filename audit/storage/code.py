"""The source of plugged-in models, kept under its hash so that a reviewer can read what ran."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from studyspec.audit.storage.files import write_text
from studyspec.audit.storage.workspace import Workspace
from studyspec.hashing import digest
from studyspec.language.plugins import Plugin, without_prose


def code_address(workspace: Workspace, plugin: Plugin) -> str:
    """The hash of its source, or of a kept version that differs in comments, docstrings and layout alone."""
    if (workspace.code / (own := digest(plugin.sources))).is_dir():
        return own
    kept = (read_code(folder) for folder in sorted(workspace.code.glob("[!.]*")))
    alike = (one for one in kept if one.keys() == plugin.sources.keys())
    return next((digest(one) for one in alike if _effect(one) == _effect(plugin.sources)), own)


def keep_code(workspace: Workspace, plugin: Plugin) -> None:
    folder = workspace.code / code_address(workspace, plugin)
    if not folder.is_dir():
        draft = workspace.scratch / "code"
        shutil.rmtree(draft, ignore_errors=True)
        for module, source in plugin.sources.items():
            write_text(draft / f"{module}.py", source)
        workspace.code.mkdir(exist_ok=True)
        draft.rename(folder)


def read_code(folder: Path) -> dict[str, str]:
    return {file.stem: file.read_bytes().decode() for file in folder.glob("*.py")}


def _effect(sources: Mapping[str, str]) -> dict[str, str]:
    return {module: without_prose(source) for module, source in sources.items()}
