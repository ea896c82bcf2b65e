"""Score the log extractor: does the one line that it shows name the right test or error?

    python benchmarks/extractor/score.py

A line is right when it holds one of the case's `expect` strings. The labels are model-labelled.
"""

from produce import HERE, cases

from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns


def extracted(log: bytes) -> str:
    return read_log([log], load_patterns()).headline


def last_error_line(log: bytes) -> str:
    return next((line for line in reversed(log.decode(errors="replace").split("\n")) if "error" in line.lower()), "")


def last_error_line_of_the_tools(log: bytes) -> str:
    """The baseline without the runner's closing line, which nearly always wins otherwise."""
    return last_error_line(b"\n".join(line for line in log.split(b"\n") if b"Process completed with" not in line))


def main() -> None:
    for split in ("tuning", "held_out"):
        for origin in ("produced", "written"):
            chosen = {name: case for name, case in cases(split).items() if ("written" in case) == (origin == "written")}
            print(f"{split}, {origin}: {len(chosen)} logs")
            for method in (extracted, last_error_line, last_error_line_of_the_tools):
                shown = {name: method((HERE / split / f"{name}.txt").read_bytes()) for name in chosen}
                wrong = [name for name in chosen if not any(text in shown[name] for text in chosen[name]["expect"])]
                print(f"  {method.__name__:30}{len(chosen) - len(wrong):3} right")
                for name in wrong if method is extracted else ():
                    print(f"    missed {name}: {shown[name][:100]!r}")


if __name__ == "__main__":
    main()
