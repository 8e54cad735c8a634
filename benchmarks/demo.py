"""Time the running demo in headless Chromium, from each click until its result is on the page."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from common import print_header, print_row

from diffusers_fontgen.glyphs.charsets import named_set
from diffusers_fontgen.glyphs.face import spread

# The tests know how to start and use the demo.
sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "demo"))
from driving import Visitor, chromium, serving

PREVIEW_CHARACTERS = 8
PREVIEW_TARGET = 2.0


def until_shown(visitor: Visitor, click: Callable[[], None], selector: str) -> float:
    start = time.perf_counter()
    click()
    # Playwright's own waits back off to a second between looks.
    visitor.page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=20)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of each preview")
    parser.add_argument("--glyphs", type=int, default=100, help="of the build")
    args = parser.parse_args()
    # No character comes twice, since the demo would reuse its drawing.
    unused = iter(spread(named_set("gb2312"), PREVIEW_CHARACTERS * (2 * args.repeats + 3) + args.glyphs))

    def fresh(count: int) -> str:
        return "".join(next(unused) for _ in range(count))

    def preview(control: str, row: str) -> float:
        visitor.type("preview_text", text := fresh(PREVIEW_CHARACTERS))
        seconds = until_shown(visitor, visitor.find(control).click, f"[data-row={row}] img[alt='{text[-1]}']")
        visitor.drawn(row, text)
        return seconds

    def report(step: str, times: list[float], target: float | str = "") -> None:
        print_row([step, statistics.median(times), max(times), target])

    print_header("Step", "Median seconds", "Slowest", "Target")
    start = time.perf_counter()
    with serving() as server:
        report("start the server", [time.perf_counter() - start])
        with chromium() as browser:
            visitor = Visitor(browser, server.url)
            report("the first example, 8 characters", [preview(".example[data-id=marker]", "untuned")])
            times = [preview("#draw", "untuned") for _ in range(args.repeats)]
            report("preview of 8 characters, SLD-Font", times, PREVIEW_TARGET)
            report("tune and compare, 8 characters", [preview("#compare", "tuned")])

            visitor.type("own_characters", fresh(args.glyphs))
            seconds = until_shown(visitor, visitor.find("#build").click, ".tester")
            report(f"build {args.glyphs} characters, tuned already", [seconds])

            preview("#pipeline input[value=attr]", "attr")
            times = [preview("#draw", "attr") for _ in range(args.repeats)]
            report("preview of 8 characters, attribute-guided", times, PREVIEW_TARGET)


if __name__ == "__main__":
    main()
