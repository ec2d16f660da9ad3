"""Whether the project's data could end up in a repository."""

import shutil
import subprocess

from workbench.core.files import write_file
from workbench.core.health.checks import Finding
from workbench.core.store import Store
from workbench.core.wording import counted

_PATIENCE = 30


def ignored(store: Store) -> Finding:
    name, rules = store.folder.name, store.folder / ".gitignore"

    def fix() -> str:
        kept = rules.read_bytes().rstrip() + b"\n" if rules.exists() else b""
        write_file(rules, kept + b"*\n")
        return f"Added `*` to {rules}."

    if not any((folder / ".git").exists() for folder in (store.root, *store.root.parents)):
        if rules.exists() and rules.read_bytes().split()[-1:] == [b"*"]:
            return Finding("ok", f"This is no repository, and one would ignore {name}/.")
        return Finding("warning", f"A repository made here would take in {name}/.", fix=fix)
    if not shutil.which("git"):
        return Finding("unchecked", "This is a repository, but git is not installed.")
    try:
        tracked = _files(store, "--cached")
        exposed = _files(store, "--others", "--exclude-standard")
    except subprocess.CalledProcessError as error:
        return Finding("unchecked", f"git says: {error.stderr.strip()}")
    if tracked:
        return Finding(
            "failed",
            f"git tracks {counted(len(tracked), 'file')} in {name}/, which holds traces and a key.",
            f"Run `git rm -r --cached {name}`. Earlier commits will still hold them.",
            fix=fix if exposed or not rules.exists() else None,
        )
    if exposed:
        return Finding("failed", f"git does not ignore {name}/: `git add` would take it.", fix=fix)
    return Finding("ok", f"{name}/ is ignored, and nothing in it is tracked.")


def _files(store: Store, *which: str) -> list[str]:
    words = ["git", "-c", "core.fsmonitor=false", "ls-files", *which, "--", store.folder.name]
    listed = subprocess.run(
        words,
        cwd=store.root,
        capture_output=True,
        check=True,
        errors="replace",
        timeout=_PATIENCE,
    )
    return listed.stdout.splitlines()
