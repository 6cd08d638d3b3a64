"""The routines' speed as a multiple of NumPy's, from 1,000 to 100 M elements: are there holes at the thresholds?"""

from benchmarks.harness import measure, print_row
from benchmarks.routines import ROUTINES, case_of

SIZES = {"1 k": 1_000, "10 k": 10_000, "40 k": 40_000, "100 k": 100_000, "300 k": 300_000, "1 M": 10**6, "10 M": 10**7}
SIZES["100 M"] = 10**8
LEAST, FROM = 0.9, 100_000


def main():
    print_row("routine", *SIZES)
    print_row(*["---"] * (len(SIZES) + 1))
    worst = float("inf"), ""
    for routine in ROUTINES:
        speeds = []
        for name, size in SIZES.items():
            rounds = 5 if size < 10**7 else 3
            speeds.append(measure(case_of(routine, size), rounds, warm_up=0.2).speed())
            if size >= FROM:
                worst = min(worst, (speeds[-1], f"{routine.name} at {name}"))
        print_row(routine.name, *(f"{speed:.2f}" for speed in speeds))
    print(f"\nThe least from {FROM:,} elements up is {worst[0]:.2f}: {worst[1]}.")
    return worst[0] >= LEAST
