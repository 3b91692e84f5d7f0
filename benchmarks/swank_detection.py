"""Swank's misses and false alarms, at its defaults, on scenes that it was not tuned on."""

from concurrent.futures import ThreadPoolExecutor
from csv import DictReader
from itertools import product
from subprocess import check_output

from benchmarks.report import figure
from benchmarks.support import CAMRIG, scratch
from benchmarks.swank_scenes import LIGHTS, film, score

FIRST_SEED = 1000  # tune only on lower ones
HEIGHTS = [16, 24, 60]
NOISES = [{"noisy": True}, {"noisy": False}, {"noisy": False, "faint": 0}]


def judged(path, seed, noise, light, tall):
    stays = film(path, seed, light=light, tall=tall, seconds=36, **noise)
    printed = check_output([CAMRIG, "system", "swank", "detect", path], text=True)
    rows = DictReader(printed.splitlines())
    chunks = [(float(r["start"]), float(r["end"]), r["reported"] == "yes") for r in rows]
    return len(stays), *score(chunks, stays)


def main():
    scenes = list(enumerate(product(NOISES, LIGHTS, HEIGHTS), FIRST_SEED))
    with scratch() as directory, ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(judged, directory / f"{n}.ts", n, *scene) for n, scene in scenes]
        results = [job.result() for job in jobs]
    for scene, (visits, found, false, _) in zip(scenes, results, strict=True):
        if found < visits or false:
            print(f"{scene}: {visits - found} missed, {false} false")
    visits, found, false, quiet = map(sum, zip(*results, strict=True))
    figure(f"intruders reported, of {visits}", 100 * found / visits, "%", at_least=95)
    figure(f"quiet chunks reported, of {quiet}", 100 * false / quiet, "%", at_most=2)


if __name__ == "__main__":
    main()
