"""The results of all stacks, as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from .results import Results, Sample


def report(by_seed: Mapping[int, Results]) -> Iterator[str]:
    faults, counts = Counter[str](), Counter[str]()
    for results in by_seed.values():
        faults.update(results.faults)
        counts.update(results.counts)
        yield from _weights(results.samples)
    if faults:
        yield from (f"{count:>9,}  {kind}" for kind, count in sorted(faults.items()))
        yield f"{faults.total():>9,}  faults in all\n"
    yield from (f"{count:>9,}  {what}" for what, count in counts.items())
    for seed, results in by_seed.items():
        for each in results.violations:
            yield f"\nBroken at seed {seed}, by step {each.step}: {each.invariant}\n{each.evidence}"


def _weights(samples: Sequence[Sample]) -> Iterator[str]:
    for restarts in dict.fromkeys(sample.restarts for sample in samples):
        row = [sample for sample in samples if sample.restarts == restarts]
        if restarts == samples[0].restarts:
            yield " restarts" + "".join(f"{each.daemon.partition(' (')[0]:>20}" for each in row)
        cells = (f"{each.kibibytes / 1024:.1f} MiB, {each.descriptors} fd" for each in row)
        yield f"{restarts:>9,}" + "".join(f"{cell:>20}" for cell in cells)
