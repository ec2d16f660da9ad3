"""The built wheel, away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile

from playwright.sync_api import expect

from support import CHECKOUT
from support.app import App

SOURCES = ("workbench", "core", "pages", "sample_data")


def test_the_wheel_runs_the_demo_beside_a_users_own_core_package(tmp_path, page):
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
    subprocess.run([*command, "demo", "."], cwd=home, env=os.environ | settings, check=True)
    app = App(home, command=command, env=settings | {"WORKBENCH_PASSWORD": "open sesame"})
    try:
        app.visit(page, "map")
        expect(page.locator(".js-plotly-plot")).to_have_count(0)
        page.get_by_role("textbox", name="Password").fill("open sesame")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".js-plotly-plot .annotation-text").first).to_be_visible()
    finally:
        app.stop()
