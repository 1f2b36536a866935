"""The dashboard, the recording and its report, in a real browser."""

import csv
import http.client
import json
import os
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
from rollouts import bundle, version_of
from support import ROOT, UAVMEC, run_json
from swarms import running, wait_until

MARKUP = "=1+1<img src=x onerror=\"document.title='run'\"><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def visit(browser, url):
    """The page, and a list of its errors and of what it asked of other hosts."""
    page, faults = browser.new_page(viewport={"width": 1360, "height": 960}), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    own = url.partition("#")[0], "data:"
    page.on("request", lambda one: one.url.startswith(own) or faults.append(one.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(url)
    return page, faults


def ask(url, method, path, body=None, **headers):
    link = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    link.request(method, path, body and json.dumps(body), headers)
    answer = link.getresponse()
    return answer.status, answer.read()


def test_an_operator_tries_aborts_and_rolls_back_and_it_is_all_on_record(browser, tmp_path):
    from playwright.sync_api import expect

    folder, policy = tmp_path / "run", bundle(tmp_path, "<i>first", operators=None)
    same = bundle(tmp_path, "same")
    words = "up", "access", "--slots=0", "--speed=max", "--no-train", "--set=terminals.count=6"
    with running(*words, f"--policy={policy}", f"--record={folder}") as swarm:
        page, faults = visit(browser, swarm.url)
        expect(page.locator("#tally")).to_have_text("9 ok")
        expect(page.locator("#run")).to_contain_text("<i>first")
        expect(page.locator(".chart:has(.js-line)")).to_have_count(6)
        assert "token" not in page.url
        history = page.locator("#history tbody")

        page.fill("#bundle", str(tmp_path / MARKUP))
        page.click("#start button")
        expect(page.locator("#answer")).to_contain_text("<b>bold</b>")
        page.fill("#bundle", str(same))
        page.fill("#reason", MARKUP)
        page.click("#start button")
        expect(page.locator("#evidence")).to_contain_text("pairs of blocks")
        page.click("#abort")
        expect(history).to_contain_text("aborted")
        expect(history).to_contain_text("canary")
        expect(history).to_contain_text(MARKUP)

        page.click("#rollback-terminal")
        expect(page.locator("#stables")).to_contain_text("max-weight is stable, and live")
        expect(page.locator("#nodes tbody")).not_to_contain_text(version_of(policy))
        try_what_must_be_refused(swarm.url, version_of(policy))
        assert not faults and page.title() == "uavmec" and not page.locator("img, b, i").count()
    expect(page.locator("#banner")).to_contain_text("Not connected")

    report = run_json("report", folder)
    assert report["summary"]["final"] and report["first_slot"] == 0
    slots = list(csv.DictReader((folder / "report" / "slots.csv").read_text().splitlines()))
    costs = [float(row["cost"]) for row in slots][: report["summary"]["slots"]]
    assert sum(costs) / len(costs) == pytest.approx(report["summary"]["cost"], rel=1e-9)
    assert "'=1+1" in (folder / "report" / "versions.csv").read_text()
    page, faults = visit(browser, (folder / "report" / "report.html").as_uri())
    expect(page.locator("body")).to_contain_text(MARKUP)
    assert not faults and page.locator("img").count() == 2 and not page.locator("b, i").count()

    with running("replay", folder) as replay:
        page, faults = visit(browser, replay.url)
        page.click("#play")
        page.locator("#playhead").fill("3")
        expect(page.locator("#slot")).to_have_text("slot 3")
        expect(page.locator("#stables")).to_contain_text(version_of(policy))
        page.locator("#playhead").fill(str(report["last_slot"]))
        expect(page.locator("#history")).to_contain_text("rolled back")
        expect(page.locator("#start")).to_be_hidden()
        assert not faults and ask(replay.url, "POST", "/order", {"action": "abort"})[0] == 405


def try_what_must_be_refused(url, old_version):
    wish = {"action": "start", "bundle": str(ROOT / "models" / "access"), "again": True}
    token = {"Authorization": f"Bearer {url.partition('=')[2]}"}
    for headers, status in (
        ({}, 401),
        ({"Authorization": "Bearer é"}, 401),
        (token | {"Origin": "http://localhost:1"}, 403),
        (token | {"Origin": "null"}, 403),
        (token | {"Host": "rebound.example"}, 400),
    ):
        assert ask(url, "POST", "/order", wish, **headers)[0] == status
    assert ask(url, "GET", "/state", Host="rebound.example")[0] == 400
    assert ask(url, "GET", "/order", **token)[0] == 405
    assert ask(url, "POST", "/order", {"action": "rotate"}, **token)[0] == 400
    stale = {"action": "rollback", "role": "terminal", "version": old_version}
    assert b"replaced meanwhile" in ask(url, "POST", "/order", stale, **token)[1]
    state = ask(url, "GET", "/state")[1]
    assert json.loads(state)["rollout"]["rollout"] is None and url[-20:].encode() not in state


@pytest.mark.slow
def test_slots_wait_for_no_browser_or_monitor_and_a_killed_recording_opens(tmp_path):
    from rosbags.highlevel import AnyReader

    folder = tmp_path / "run"
    with running("up", "--slots=0", "--speed=max", "--no-train", f"--record={folder}") as swarm:
        address = urlsplit(swarm.url)
        idlers = [socket.create_connection((address.hostname, address.port)) for _ in range(12)]
        for idler in idlers:
            idler.sendall(b"GET /plotly.js HTTP/1.1\r\nHost: localhost\r\n\r\n")  # and never reads
        wait_until(lambda: json.loads(ask(swarm.url, "GET", "/state")[1])["view"]["slot"] > 150)
        children = psutil.Process(swarm.process.pid).children()
        monitor = next(one for one in children if "monitor" in one.cmdline())
        stopped_at = json.loads(ask(swarm.url, "GET", "/state")[1])["view"]["slot"]
        monitor.suspend()
        told = (int(line.split()[1][:-1]) for line in swarm.process.stderr)
        assert any(slot > stopped_at + 100 for slot in told)
        for process in (*children, swarm.process):
            process.kill()
    report = run_json("report", folder)
    assert report["first_slot"] == 0 and report["last_slot"] > 30
    assert not report["summary"].get("final")
    with AnyReader([folder]) as bag:
        topics = {one.topic.removeprefix(swarm.namespace) for one in bag.connections}
        assert topics >= {"/markers", "/diagnostics", "/clock", "/uav_2/pose", "/ground/inbox"}
        assert all(bag.deserialize(content, one.msgtype) for one, _, content in bag.messages())
        for one in (one for one in bag.connections if "uavmec" in one.msgtype):
            built = json.loads(next(ROOT.glob(f".venv*/share/{one.msgtype}.json")).read_text())
            assert one.digest == built["type_hashes"][0]["hash_string"]
    done = subprocess.run([*UAVMEC, "up", f"--record={folder}"], capture_output=True, text=True)
    assert done.returncode == 2 and "is not empty" in done.stderr
    os.truncate(folder / "run_0.mcap", 999)
    done = subprocess.run([*UAVMEC, "report", folder], capture_output=True, text=True)
    assert done.returncode == 2 and "is damaged" in done.stderr
