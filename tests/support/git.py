"""Sharing a study's folder through git, as co-authors do."""

import shutil
import subprocess

from support.cli import Folder

_SETTINGS = ["user.name=Author", "user.email=author@example.org", "pull.rebase=false", "commit.gpgsign=false"]


def git(folder, *arguments):
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    done = subprocess.run(
        ["git", *settings, *map(str, arguments)], cwd=folder.path, capture_output=True, text=True
    )
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def commit(folder):
    if not (folder.path / ".git").exists():
        git(folder, "init", "--initial-branch=main")
        folder.write("*.nc\n*.zip\n__pycache__\n", name=".gitignore")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=Work")


def clone(folder, path, *, data=True):
    commit(folder)
    git(folder, "clone", folder.path, path)
    if data:
        shutil.copy(folder.path / "sst.nc", path)
    return Folder(path)


def pull(folder, other, *options):
    commit(folder)
    commit(other)
    git(folder, "pull", "--no-edit", *options, other.path, "main")
