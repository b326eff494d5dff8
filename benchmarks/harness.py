"""Timing and printing shared by the benchmarks."""

import statistics
import subprocess
import sys
import tempfile
import time


def timed(function, repeats=3):
    """The median wall time of `function`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rscript(code, *arguments):
    """Run R code that prints numbers, and return them."""
    command = ["Rscript", "-e", code, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [float(word) for word in output.split()]


def compare(job, ours, peer, theirs, target):
    """Print one row: both times, their ratio, and whether it reaches the target."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{job}: {ours:.3g} s; {peer} {theirs:.3g} s; {ratio:.1f}x (target {target}x, {verdict})")


def whole_process(*command, env=None):
    """Run a command under GNU time; return its wall seconds, its peak GB and its output."""
    with tempfile.NamedTemporaryFile("r") as usage:
        timer = ["/usr/bin/time", "--format", "%e %M", "--output", usage.name]
        words = [*timer, *map(str, command)]
        done = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=env)
        seconds, kilobytes = usage.read().split()
    return float(seconds), int(kilobytes) * 1024 / 1e9, done.stdout


def panelsmith(*words, env=None):
    """`whole_process` for one of our commands."""
    return whole_process(sys.executable, "-m", "panelsmith", *words, env=env)
