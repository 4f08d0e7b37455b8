"""Use a page in headless Chromium as a person would: with the mouse and the keyboard."""

import base64
import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
PATIENCE_S = 300
LOADED = "new Promise(go => document.readyState == 'complete' ? go() : onload = () => go())"
FRAMES = "(async () => { for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame) })()"
READY = """new Promise((go, fail) => {
    addEventListener("error", event => fail(event.error));
    addEventListener("unhandledrejection", event => fail(event.reason));
    setInterval(() => document.body?.dataset.ready && go(), 10);
})"""
PIXEL = """(() => {{
    const view = Bokeh.index.get_one(facts.runs[{run}].models.{plot});
    const box = view.el.getBoundingClientRect();
    return [box.x + view.frame.x_scale.compute({x}), box.y + view.frame.y_scale.compute({y})];
}})()"""


@contextmanager
def opened_tab(profile):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", chromium, *FLAGS]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        watchdog = threading.Timer(PATIENCE_S, browser.kill)
        watchdog.start()
        try:
            yield Tab(browser)
        finally:
            watchdog.cancel()
            browser.terminate()


class Tab:
    def __init__(self, browser):
        self._browser, self._pending, self._session, self.events = browser, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Network", "Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        offline = {"latency": 0, "downloadThroughput": 0, "uploadThroughput": 0}
        self.call("Network.emulateNetworkConditions", offline=True, **offline)

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self._session}
        self._browser.stdin.write(json.dumps(request).encode() + b"\0")
        self._browser.stdin.flush()
        while "id" not in (message := self._next()):
            self.events.append(message)
        return message["result"]

    def _next(self):
        while b"\0" not in self._pending:
            chunk = self._browser.stdout.read1()
            assert chunk, "Chromium closed"
            self._pending += chunk
        message, self._pending = self._pending.split(b"\0", 1)
        return json.loads(message)

    def _go(self, page):
        self.events.clear()
        self._address = page.as_uri()
        self.call("Page.navigate", url=self._address)

    def open(self, page, width=1400, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self._go(page)
        self.value(READY)
        self.value(FRAMES)

    def read(self, page):
        """The text and the images' widths of a page that must have no script."""
        # The page's own policy would hide a request that should not be there at all.
        self.call("Page.setBypassCSP", enabled=True)
        self._go(page)
        self.value(LOADED)
        assert self.value("[location.href, document.scripts.length]") == [page.as_uri(), 0]
        return self.text("body"), self.value("[...document.images].map(i => i.naturalWidth)")

    def value(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.value(f"document.querySelector({selector!r}).innerText")

    def tables(self):
        """The cells of the tables about what is chosen, without their headings."""
        cells = "row => [...row.cells].map(cell => cell.innerText)"
        tables = "[...document.querySelectorAll('.choice table')]"
        return self.value(f"{tables}.map(table => [...table.rows].slice(1).map({cells}))")

    def enter(self, selector, value):
        field = f"document.querySelector({selector!r})"
        self.value(
            f"{field}.value = {json.dumps(value)}; {field}.dispatchEvent(new Event('input'))"
        )
        self.value(FRAMES)

    def press(self, selector):
        self.value(f"document.querySelector({selector!r}).click()")
        self.value(FRAMES)

    def pixel(self, plot, x, y, run=0):
        return self.value(PIXEL.format(run=run, plot=plot, x=x, y=y))

    def mouse(self, kind, pixel, **details):
        self.call("Input.dispatchMouseEvent", type=kind, x=pixel[0], y=pixel[1], **details)

    def point(self, *place):
        """What the page says about a point of a figure."""
        x, y = self.pixel(*place)
        self.mouse("mouseMoved", (x, y - 1))
        self.mouse("mouseMoved", (x, y))
        self.value(FRAMES)
        return self.text("#tip")

    def click(self, *place):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, self.pixel(*place), button="left", clickCount=1)
        self.value(FRAMES)

    def drag(self, place, by):
        x, y = self.pixel(*place)
        for kind, share in (("Pressed", 0), ("Moved", 0.5), ("Moved", 1), ("Released", 1)):
            pixel = x + share * by[0], y + share * by[1]
            self.mouse(f"mouse{kind}", pixel, button="left", buttons=int(kind != "Released"))
        self.value(FRAMES)

    def scroll(self, *place, by):
        self.mouse("mouseWheel", self.pixel(*place), deltaX=0, deltaY=by)
        self.value(FRAMES)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def complaints(self):
        """Errors and warnings in the console, and requests for anything outside the page."""

        def is_bad(method, facts):
            if method == "Network.requestWillBeSent":
                address = facts["request"]["url"]
                return address != self._address and not address.startswith("data:")
            level = facts.get("entry", {}).get("level") or facts.get("type")
            return method == "Runtime.exceptionThrown" or level in ("error", "warning")

        return [event for event in self.events if is_bad(event["method"], event["params"])]
