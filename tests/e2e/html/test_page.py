"""The HTML report, used in a real browser. PROFCTL and HOARDER name the programs to run."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from bench.harness.browser import Browser, chromium

SHOP = """\
main;parse;read 300
main;parse 100
main;render;layout;layout;read 400
main;render;paint 200
"""
HOSTILE_NAMES = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror=window.hacked=1>",
    "<!--<script>",
    "\"'`${window.hacked=1}\\",
    "__proto__",
    "{{data}}",
    "foo<(kind)0>::bar(int&, char const*)",
    "naïve_函数",
]


def profctl(*arguments: str | Path) -> str:
    done = subprocess.run([os.environ["PROFCTL"], *arguments], text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class PageTest(unittest.TestCase):
    tab: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.tab = cls.enterClassContext(chromium())

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "page.html"

    def tearDown(self) -> None:
        self.tab.await_paint()
        self.assertEqual(self.tab.told("Runtime.exceptionThrown"), [])
        self.assertEqual(self.tab.told("Log.entryAdded"), [])
        urls = [sent["request"]["url"] for sent in self.tab.told("Network.requestWillBeSent")]
        self.assertEqual([url for url in urls if url != "data:,"], [self.page.as_uri()])

    def folded(self, stacks: str, name: str = "profile") -> Path:
        file = self.folder / f"{name}.folded"
        file.write_text(stacks)
        return file

    def show(self, *command: str | Path) -> None:
        profctl(command[0], "-o", self.page, *command[1:])
        self.tab.open(self.page)

    def width(self, frame: str) -> float:
        share: float = self.tab.of(".frame", frame, "e.offsetWidth / e.parentNode.offsetWidth")
        return round(share, 2)

    def names(self) -> list[str]:
        return self.tab.texts("tbody td:nth-child(3)")

    def test_frames_are_as_wide_as_their_share_and_zoom(self) -> None:
        self.show("report", self.folded(SHOP))
        self.assertEqual([self.width(name) for name in ("main", "render", "paint")], [1, 0.6, 0.2])
        self.tab.hover(".frame", "render")
        self.assertEqual(self.tab.texts("#tooltip div")[:2], ["render", "600 (60.0%)"])
        self.tab.click(".frame", "render")
        self.assertEqual([self.width("render"), self.width("paint")], [1, 0.33])
        self.assertNotIn("parse", self.tab.texts(".frame"))
        self.tab.press("Escape")
        self.assertEqual(self.width("parse"), 0.4)

    def test_inverting_puts_leaves_first(self) -> None:
        self.show("report", self.folded(SHOP))
        self.tab.click("#invert")
        self.assertEqual(self.tab.texts(".frame")[:4], ["all", "read", "paint", "parse"])
        self.assertEqual(self.width("read"), 0.7)

    def test_search_marks_frames_filters_rows_and_counts_a_stack_once(self) -> None:
        self.show("report", self.folded(SHOP))
        self.tab.press(*"/lay|^paint")
        self.assertEqual(self.tab.texts("#matched"), ["600 (60.0%) matched"])
        self.assertEqual(sorted(self.tab.texts(".match")), ["layout", "layout", "paint"])
        self.assertEqual(self.names(), ["paint", "layout"])
        self.tab.press("(")
        self.assertEqual(self.tab.texts("#matched"), ["0 (0.0%) matched"])

    def test_the_table_sorts(self) -> None:
        self.show("report", self.folded(SHOP))
        self.assertEqual(self.names()[:3], ["read", "paint", "parse"])
        self.tab.click("th", "Inclusive")
        self.assertEqual(self.names()[:3], ["main", "read", "render"])
        self.tab.click("th", "Name")
        self.assertEqual(self.names(), sorted(self.names()))
        self.tab.click("th", "Name")
        self.assertEqual(self.names(), sorted(self.names(), reverse=True))

    def test_callers_and_callees_count_recursion_once(self) -> None:
        self.show("report", self.folded(SHOP))
        self.assertEqual(self.tab.texts("#callers li"), ["layout 40057.1%", "parse 30042.9%"])
        self.tab.click("#callers li", "layout")
        self.assertEqual(self.tab.texts("#callers li"), ["render 400100.0%"])
        self.assertEqual(self.tab.texts("#callees li"), ["read 400100.0%"])
        self.tab.click("tbody td", "main")
        self.assertEqual(self.tab.texts("#callers li"), ["nothing"])

    def test_rows_equal_the_json_report_on_random_stacks(self) -> None:
        rng = random.Random(5)
        file = self.folded("".join(
            ";".join(f"f{rng.randrange(60)}" for _ in range(rng.randint(1, 12)))
            + f" {rng.randint(1, 999)}\n" for _ in range(3000)))
        self.show("report", file)
        shown = self.tab.evaluate("[...document.querySelectorAll('tbody tr')]"
                                  ".map(row => [...row.cells].slice(0, 3).map(cell => cell.title))")
        rows = json.loads(profctl("report", file, "--format", "json"))["rows"]
        self.assertCountEqual(shown, [[f"{row['self']:,} count", f"{row['inclusive']:,} count",
                                       row["name"]] for row in rows])

    def test_hostile_names_stay_text(self) -> None:
        self.show("report", self.folded("".join(f"main;{name} 1\n" for name in HOSTILE_NAMES),
                                        "<img src=x onerror=window.hacked=1>"))
        self.assertCountEqual(self.names(), ["main", *HOSTILE_NAMES])
        for name in HOSTILE_NAMES:
            self.tab.hover(".frame", name)
            self.assertEqual(self.tab.texts("#tooltip div")[0], name)
            self.tab.click("tbody td", name)
            self.assertEqual(self.tab.texts("#subject strong"), [name])
        self.tab.press(*"/bar(int&, char const*)")
        self.assertEqual(len(self.names()), 1)
        self.assertEqual(self.tab.evaluate("[window.hacked, document.images.length]"), [None, 0])

    def test_a_diff_colours_what_changed_beyond_noise(self) -> None:
        old = self.folded("main;grows 4000\nmain;steady 4000\nmain;vanishes 2000\n", "old")
        new = self.folded("main;grows 8000\nmain;steady 4010\n", "new")
        self.show("diff", old, new)
        self.assertEqual(self.tab.texts("tbody td:first-child")[:3],
                         ["+4,000+100%", "-2,000-100%", "+10noise"])
        tints = {}
        for name in ("grows", "steady", "vanishes"):
            red, _, blue = self.tab.of(".frame", name, r"e.style.background.match(/\d+/g)")
            tints[name] = round((int(red) - int(blue)) / 40)
        self.assertGreater(tints["grows"], 0)
        self.assertEqual(tints["steady"], 0)
        self.assertLess(tints["vanishes"], 0)

    def test_a_recording_has_metrics_objects_and_a_timeline(self) -> None:
        self.show("run", "--socket", self.folder / "none", "--time-unit", "B",
                  os.environ["HOARDER"])
        self.tab.click("#metrics button", "Allocations")
        self.assertEqual(self.tab.texts("tbody tr")[0], "90090.0% 90090.0% Churn hoarder")
        self.assertEqual(self.width("Churn"), 0.9)
        self.tab.click("#metrics button", "Bytes at peak")
        self.assertEqual(self.names()[0], "Hoard")
        self.tab.click("#by-object")
        self.assertEqual(self.names()[0], "hoarder")
        self.assertEqual(self.tab.texts("text.peak"), ["peak 100 MiB, with overhead"])
        self.assertEqual(self.tab.texts("#holders li"), ["Hoard 100 MiB100.0%"])
        self.tab.click("#timeline", across=0.3)
        self.assertNotIn("peak", self.tab.texts("#snapshot")[0])
        self.assertEqual(self.tab.texts("#holders .name"), ["Hoard"])
