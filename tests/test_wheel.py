"""The built wheel, away from the checkout."""

import ast
import os
import shutil
import site
import socket
import subprocess
import sys
import tomllib
import venv
import zipfile
from contextlib import suppress
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect

from support import CHECKOUT
from support.app import App

SOURCES = ("workbench", "core", "pages", "sample_data")


@pytest.fixture
def silent_hub():
    """It takes connections and never answers, as behind some firewalls."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def attempts_on(server):
    attempts = 0
    with suppress(BlockingIOError):
        while True:
            server.accept()[0].close()
            attempts += 1
    return attempts


def test_the_wheel_runs_the_demo_without_a_hub_beside_a_users_core_package(
    tmp_path, page, silent_hub
):
    source, env, home = tmp_path / "source", tmp_path / "env", tmp_path / "home"
    for name in SOURCES:
        shutil.copytree(
            CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    shipped = [path for path in source.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in packed} == {"workbench"}
    assert len(packed) == len(shipped)

    # A path file lends the dependencies, without the editable install that sits among them.
    venv.create(env, symlinks=True)
    subprocess.run([*pip, "--python", env, "install", "--no-deps", wheel], check=True)
    [packages] = env.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    for name in ("core", "pages"):
        (home / name).mkdir(parents=True)
        (home / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    command, settings = [env / "bin" / "workbench"], {"PYTHONPATH": str(home)}
    settings |= {"HF_HOME": str(tmp_path / "no-models"), "no_proxy": "*"}
    settings |= {"HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}"}
    built = subprocess.run(
        [*command, "demo", "."], cwd=home, env=os.environ | settings, capture_output=True, text=True
    )
    assert built.returncode == 0 and "only TF-IDF was used" in built.stderr, built.stderr
    assert attempts_on(silent_hub) == 1
    app = App(home, command=command, env=settings | {"WORKBENCH_PASSWORD": "open sesame"})
    try:
        app.visit(page, "map")
        expect(page.locator(".js-plotly-plot")).to_have_count(0)
        page.get_by_role("textbox", name="Password").fill("open sesame")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".js-plotly-plot .annotation-text").first).to_be_visible()
    finally:
        app.stop()


def test_every_library_that_the_product_imports_is_a_declared_dependency():
    """The test above borrows the development environment, which would hide a missing one."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    installed, pending = set(), [Requirement(text) for text in wanted]
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name not in installed and (not requirement.marker or requirement.marker.evaluate()):
            installed.add(name)
            pending += map(Requirement, metadata.requires(name) or ())
    imported = set()
    for path in (path for name in SOURCES for path in (CHECKOUT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    providers = metadata.packages_distributions()
    assert [
        module
        for module in sorted(imported - sys.stdlib_module_names - {"workbench"})
        if installed.isdisjoint(map(canonicalize_name, providers.get(module, ())))
    ] == []
