# SPDX-License-Identifier: GPL-2.0-only
"""Reads the exports through other people's programs."""

import ast
import functools
import re
import subprocess
from collections import defaultdict, namedtuple
from pathlib import Path
from xml.etree import ElementTree

from support.browser import browser, js, program, until
from support.tool import ROOT

SVG = "{http://www.w3.org/2000/svg}"
Box = namedtuple("Box", "name ns x y width fill")
Slice = namedtuple("Slice", "name start end depth arguments")


def output_of(name, *arguments, **kwargs):
    done = subprocess.run([program(name), *arguments], capture_output=True, **kwargs)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def svg_boxes(path):
    """The root comes first."""
    output_of("xmllint", "--nonet", "--noout", path)
    return [Box(group.find(SVG + "title").text.rsplit(" (", 1)[0], int(group.get("data-ns")),
                *(float(group.find(SVG + "rect").get(key)) for key in ("x", "y", "width")),
                group.find(SVG + "rect").get("fill"))
            for group in ElementTree.parse(path).iter(SVG + "g")]


def pprof(path, *options):
    return output_of("go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_top(path, *options):
    """Returns the total, and each function's own nanoseconds."""
    out = pprof(path, "-top", "-unit=ns", "-nodefraction=0", *options)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+%  (.*)$", out, re.MULTILINE)
    return int(re.search(r" of (\d+)(ns)? total", out)[1]), {name: int(ns) for ns, name in rows}


@functools.cache
def speedscope_app():
    modules = Path(output_of(ROOT / "scripts/js/install").strip())
    return modules / "speedscope/dist/release/index.html"


def speedscope_table(path):
    """Opens a file in speedscope. Returns its "Sandwich" table as {name: (total, self)}."""
    browser().get("about:blank")
    browser().get(speedscope_app().as_uri())
    until(lambda: js("return document.querySelector('#file')")).send_keys(str(path))
    until(lambda: "Sandwich" in js("return document.body.textContent"))
    js("""[...document.querySelectorAll("div")].findLast((e) => /Sandwich/.test(e.textContent))
          .click()""")
    rows = until(lambda: js("""return [...document.querySelectorAll("tr:has(td)")]
                               .map((row) => [...row.cells].map((cell) => cell.textContent))"""))
    return {name: (total, own) for total, own, name in rows}


class Trace:
    """
    A Perfetto trace. protoc decodes it with a schema of the tests' own, which has the field
    numbers of Perfetto's, and so would show a field that the product has misnumbered.
    """

    def __init__(self, path):
        with open(path, "rb") as file:
            text = output_of("protoc", "--decode=Trace", f"-I{Path(__file__).parent}",
                             "trace.proto", stdin=file)
        packets = parse_text_format(text)["packet"]
        assert all(packet["sequence"] for packet in packets)
        resolve_texts(packets)
        self.tracks = {track["uuid"][0]: track for packet in packets for track in packet["track"]}
        self.events = defaultdict(list)
        for packet in sorted((p for p in packets if p["event"]), key=lambda p: p["timestamp"]):
            event = packet["event"][0]
            assert event["track"][0] in self.tracks
            self.events[event["track"][0]].append((packet["timestamp"][0], event))
        self.threads = {uuid: track["thread"][0] for uuid, track in self.tracks.items()
                        if track["thread"]}

    def track(self, name):
        return next(uuid for uuid, track in self.tracks.items()
                    if [name] in (track["name"], self.threads.get(uuid, track)["name"]))

    def slices(self, track):
        """Pairs begins with ends in the order of time, as Perfetto does."""
        done, open_ = [], []
        for time, event in self.events[track]:
            if event["type"] == ["BEGIN"]:
                open_.append((time, event))
            elif event["type"] == ["END"]:
                start, begin = open_.pop()
                arguments = {a["name"][0]: (a["number"] + a["text"])[0] for a in begin["argument"]}
                done.append(Slice(begin["name"][0], start, time, len(open_), arguments))
        assert not open_
        return done

    def total(self, metric):
        return sum(piece.arguments.get(f"{metric}_ns", 0)
                   for track in self.tracks for piece in self.slices(track))

    def flows(self):
        """[(track, time, track, time)], from the waker to the woken."""
        ends = [{flow: (track, time) for track, events in self.events.items()
                 for time, event in events for flow in event[key]}
                for key in ("flow", "terminating_flow")]
        assert ends[0].keys() == ends[1].keys()
        return [ends[0][flow] + ends[1][flow] for flow in ends[0]]


def resolve_texts(packets):
    """Interned texts count from a packet with flag 1 on, and their users need flag 2."""
    assert packets[0]["flags"] == [1]
    texts = {}
    for packet in packets:
        texts.update((entry["id"][0], entry["text"])
                     for interned in packet["interned"] for entry in interned["text"])
        for argument in (each for event in packet["event"] for each in event["argument"]):
            if argument["text_id"]:
                assert packet["flags"] == [2]
                argument["text"] = texts[argument["text_id"][0]]


def parse_text_format(text):
    """Each message becomes {field: [values]}."""
    stack = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            stack.pop()
            continue
        name, value = re.fullmatch(r"([a-z_]+):? (.*)", line).groups()
        if value == "{":
            stack[-1][name].append(defaultdict(list))
            stack.append(stack[-1][name][-1])
        elif value.startswith('"'):
            stack[-1][name].append(ast.literal_eval("b" + value).decode())
        else:
            stack[-1][name].append(value if value.isupper() else ast.literal_eval(value))
    return stack[0]
