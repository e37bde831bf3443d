"""`parsimon lab` in a real browser. PARSIMON_SCREENSHOTS names a folder for pictures of it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from helpers import free_port
from parsimon_widgets import sample

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs `chromium` on the PATH")

PATIENCE = 60_000  # ms
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTINGS = {"@jupyterlab/apputils-extension/notification": {"fetchNews": "false"}}


@pytest.fixture
def address(tmp_path):
    """Of JupyterLab, with settings of its own, in a folder that holds a table."""
    table = sample("energy").rename(columns={"height": "height <m> & $x_1$"})
    table.to_csv("bodies.csv", index=False)
    home, port = tmp_path / ".jupyter", free_port()
    for name, values in SETTINGS.items():
        (file := home / f"lab/user-settings/{name}.jupyterlab-settings").parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        *(f"--port={port}", "--no-browser", "--allow-root", "--IdentityProvider.token=test"),
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with (home / "log").open("w") as log:
        command = [sys.executable, "-m", "parsimon", "lab", *options]
        server = psutil.Popen(command, env=os.environ | folders, stdout=log, stderr=log)
    while not (listening := [c for c in server.net_connections() if c.status == "LISTEN"]):
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            pytest.fail(f"It ended with {server.wait(0.2)}: {(home / 'log').read_text()}")
    try:
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


@pytest.fixture
def page(address):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(
            viewport={"width": 1280, "height": 2000},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.goto(f"{address}/?token=test")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        yield page


def command(page, name, **arguments):
    page.evaluate(
        "([name, given]) => { jupyterapp.commands.execute(name, given) }", [name, arguments]
    )


def keep(page, name):
    if folder := os.environ.get("PARSIMON_SCREENSHOTS"):
        for theme in ("Dark", "Light"):
            command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
            page.wait_for_selector(f"[data-jp-theme-name='JupyterLab {theme}']", state="attached")
            page.wait_for_selector("#jupyterlab-splash", state="detached")
            page.wait_for_timeout(1000)
            page.locator(".pm-workbench").screenshot(
                path=Path(folder, f"{name}-{theme.lower()}.png")
            )


def test_a_run_is_steered_in_the_page_and_its_copied_code_finds_the_same_formula(page):
    from playwright.sync_api import expect

    def press(name):
        page.locator(".pm-workbench").get_by_role("button", name=name).click()

    def unfold(title):
        page.locator(".jupyter-widget-Collapse-header", has_text=title).click()

    def open_kind(text):  # whose label has no-break spaces
        kinds.select_option(label=kinds.get_by_text(text).text_content())

    def run_cell(code):
        page.locator(".jp-CodeCell .cm-content").last.fill(code)
        command(page, "notebook:run-cell-and-select-next")

    status, kinds = page.locator(".pm-status"), page.locator(".pm-kinds select")
    command(page, "notebook:run-cell-and-select-next")
    page.locator(".pm-data select").select_option(label="bodies.csv")
    expect(page.locator(".pm-target select")).to_have_value("energy")
    keep(page, "first")
    page.locator(".pm-recipe select").select_option(label="std-gp")

    unfold("Mix components")
    kinds.select_option(index=0)
    generations = page.locator(".pm-parameter-max_generations input")
    generations.fill("100000")
    generations.press("Enter")
    open_kind("stop:")
    page.locator(".pm-kind-stop").get_by_title("Remove").click()
    expect(kinds).to_contain_text("• stop")
    open_kind("selection: proportional")
    page.locator(".pm-kind-selection .pm-card select").select_option("rank")
    expect(kinds).to_contain_text("• selection: rank")

    press("Run")
    expect(page.get_by_role("img", name="Loss on the front")).to_be_visible()
    press("Pause")
    expect(status).to_contain_text("Paused")
    kinds.select_option(label="bloat_control")
    page.locator(".pm-kind-bloat_control > * > select").select_option("tarpeian")
    expect(kinds).to_contain_text("• bloat_control: tarpeian")
    press("Resume")
    expect(page.locator(".pm-swap")).to_have_count(2)
    expect(status).to_contain_text("Running")
    run_cell("print('usable', 6 * 7)")
    expect(page.get_by_text("usable 42")).to_be_visible()
    press("Stop")
    expect(status).to_contain_text("Stopped")

    page.locator(".pm-point").nth(2).click()
    expect(page.locator(".pm-members select")).to_have_js_property("selectedIndex", 2)
    expect(page.locator(".pm-formula mjx-container")).to_be_visible()
    expect(page.locator(".pm-workbench :is(mjx-merror, .pm-error):visible")).to_have_count(0)
    picked = " ".join(
        page.locator(".pm-members option:checked").text_content().partition("loss")[2].split()[1:]
    )
    keep(page, "mixing")
    for title in ("Mix components", "Python and recipe", "Runs and studies"):
        unfold(title)
    expect(page.locator(".pm-code")).to_contain_text("iloc[2]")
    press("Copy as Python")
    expect(page.locator(".pm-code")).to_contain_text("Copied")
    keep(page, "result")
    run_cell(code := page.evaluate("navigator.clipboard.readText()"))
    assert "swaps=" in code
    assert "stop_at=" in code
    printed = page.locator(".jp-CodeCell").nth(2).locator(".jp-OutputArea-output")
    expect(printed).to_have_text(picked)
