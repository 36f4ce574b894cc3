# SPDX-License-Identifier: GPL-2.0-only
"""Headless Chromium, for the HTML page and for speedscope."""

import atexit
import functools
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1280,1400"]
PATIENCE = 300


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing; run scripts/install-packages test-pictures"
    return path


@functools.cache
def browser():
    """One for the whole run, because it is slow to start."""
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
    atexit.register(driver.quit)
    driver.set_script_timeout(PATIENCE)
    return driver


def until(condition):
    return WebDriverWait(browser(), PATIENCE, poll_frequency=0.05).until(lambda _: condition())


def js(body, *arguments):
    return browser().execute_script(body, *arguments)


def settle():
    """Returns when what was asked for so far has been drawn."""
    browser().execute_async_script(
        "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def mouse(kind, x, y, pressed=False):
    """Real input, as WebDriver's actions give, without their pauses."""
    browser().execute_cdp_cmd("Input.dispatchMouseEvent", {
        "type": f"mouse{kind}", "x": x, "y": y, "clickCount": 1, "buttons": int(pressed),
        "button": "left" if pressed or kind == "Released" else "none"})


class Page:
    """An exported page. A place in an element is a fraction of its width, and pixels down."""

    def __init__(self, path):
        browser().get("about:blank")
        self.complaints()
        browser().get(path.as_uri())
        until(lambda: "Loading" not in self.text("#facts"))
        assert not self.complaints()
        settle()

    def complaints(self):
        """Errors in scripts, and whatever the page tried to load."""
        return [entry["message"] for entry in browser().get_log("browser")
                if "willReadFrequently" not in entry["message"]]

    def find(self, selector):
        return browser().find_element("css selector", selector)

    def texts(self, selector):
        return js("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
                  selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def total(self):
        return int(self.find("#total").get_attribute("title").split()[0])

    def rows(self):
        """The table, as {name: share}."""
        return dict(zip(self.texts("#top td:nth-child(4)"), self.texts("#top td:nth-child(2)")))

    def press(self, label):
        browser().find_element("xpath", f"//button[starts-with(., '{label}')]").click()
        settle()

    def type(self, selector, keys):
        self.find(selector).send_keys(keys)
        settle()

    def _place(self, selector, x, y):
        left, top, width = js("""arguments[0].scrollIntoView({block: "nearest"});
                                 const box = arguments[0].getBoundingClientRect();
                                 return [box.left, box.top, box.width]""", self.find(selector))
        return left + x * width, top + y

    def hover(self, selector, x, y):
        """Returns the lines of the tooltip."""
        mouse("Moved", *self._place(selector, x, y))
        settle()
        return self.texts("#tooltip:not([hidden]) p")

    def drag(self, selector, start, end, y):
        mouse("Pressed", *self._place(selector, start, y), pressed=True)
        mouse("Moved", *self._place(selector, end, y), pressed=True)
        mouse("Released", *self._place(selector, end, y))
        settle()

    def click(self, selector, x, y):
        self.drag(selector, x, x, y)

    def color(self, selector, x, y):
        pixel = js("""const [canvas, x, y] = arguments;
                      return [...canvas.getContext("2d")
                              .getImageData(x * canvas.width, y, 1, 1).data]""",
                   self.find(selector), x, y)
        return "#%02x%02x%02x" % tuple(pixel[:3])
