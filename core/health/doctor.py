"""Every check in order. One that rests on a failed one is reported as unchecked."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from workbench.core.errors import WorkbenchError
from workbench.core.health import data, git, secrets, services, settings
from workbench.core.health.checks import Check, Diagnosis, Finding, Status, carry_out
from workbench.core.health.settings import Sections
from workbench.core.store import Store
from workbench.core.targets.file import FILE_NAME, target_entries
from workbench.core.wording import counted

Look = Callable[[], Finding]


def diagnose(
    store: Store, sections: Sections, *, fix: bool, offline: bool, may_run: bool
) -> Diagnosis:
    """It opens nothing that it does not check, so it works where `Project` cannot."""
    check = partial(carry_out, fix=fix)
    if not store.exists():
        hint = "Name one with --project, or start one with `workbench from-traces FILE`."
        missing = Check("project", "failed", f"There is no project in {store.root}.", hint)
        model = check(
            "embedding model", partial(services.sentence_model, store.config, offline=offline)
        )
        return Diagnosis(None, [missing, model])
    checks = [
        check("project", partial(_folder, store)),
        check("settings", partial(_settings, store, sections)),
        check("secrets", partial(_secrets, store)),
        database := check("database", partial(data.database, store)),
    ]
    if store.file.exists():
        checks.append(check("redaction key", partial(data.key, store)))
        blocked = _blocked("the database", not database.facts.get("is_current"))
        for name, look in (
            ("storage", data.storage),
            ("leftovers", data.leftovers),
            ("unfinished work", data.unfinished),
        ):
            checks.append(check(name, blocked or partial(look, store)))
    if store.folder.exists():
        checks.append(check("git", partial(git.ignored, store)))
    for name, section, ask in (
        ("embedding model", "families", services.sentence_model),
        ("language model", "model", services.language_model),
    ):
        unreadable = {store.config.path.name, section} & set(checks[1].facts.get("invalid", ()))
        blocked = _blocked("its settings", bool(unreadable))
        checks.append(check(name, blocked or partial(ask, store.config, offline=offline)))
    checks += (check(name, look) for name, look in _targets(store, offline, may_run))
    return Diagnosis(store.root, checks)


def _blocked(what: str, is_blocked: bool) -> Look | None:
    return partial(Finding, "unchecked", f"Put {what} right first.") if is_blocked else None


def _folder(store: Store) -> Finding:
    paths = (store.root, store.folder, store.file, store.config.path)
    if locked := [path for path in paths if path.exists() and not os.access(path, os.W_OK)]:
        return Finding("warning", f"{locked[0]} is read-only, so changes will be refused.")
    return Finding("ok", str(store.root))


def _settings(store: Store, sections: Sections) -> Finding:
    file = store.config.path.name
    faults = [
        row
        for row in settings.project_settings(store.config, sections)
        if row.problem and row.source == file
    ]
    if not faults:
        return Finding("ok", f"{file} is valid." if store.config.path.exists() else "All defaults.")
    lines = [f"{row.setting}: " * (row.setting != file) + str(row.problem) for row in faults]
    fatal = {row.setting for row in faults if row.is_fatal}
    invalid = sorted({name if name == file else name.partition(".")[0] for name in fatal})
    status: Status = "failed" if invalid else "warning"
    return Finding(status, "\n".join(lines), f"Edit {file}.", {"invalid": invalid})


def _secrets(store: Store) -> Finding:
    files = [path for path in (store.config.path, store.root / FILE_NAME) if path.exists()]
    places = [f"{path.name}, {place}" for path in files for place in secrets.places_in(path)]
    if not places:
        return Finding("ok", f"None in {' or '.join(path.name for path in files) or 'settings'}.")
    return Finding(
        "failed",
        f"What looks like a credential is in {counted(len(places), 'place')}: {'; '.join(places)}.",
        "Put each in an environment variable and write ${NAME}. Replace any that was committed.",
        {"places": places},
    )


def _targets(store: Store, offline: bool, may_run: bool) -> Iterator[tuple[str, Look]]:
    try:
        entries = target_entries(store.root)
    except WorkbenchError as error:
        yield "targets", partial(Finding, "failed", secrets.without_secrets(error.message))
        return
    for name, entry in entries.items():
        look = partial(services.target, store.root, name, entry, offline=offline, may_run=may_run)
        yield secrets.without_secrets(f"target {name}"), look
