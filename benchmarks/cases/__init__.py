"""Every row of the benchmark. A new topic is a file with a list of `CASES`, named below."""

from benchmarks.cases import batches, containers, fits, fleets, library, pictures, questions, solvers, tables

CASES = [
    case
    for topic in (library, fits, tables, containers, batches, fleets, solvers, questions, pictures)
    for case in topic.CASES
]
