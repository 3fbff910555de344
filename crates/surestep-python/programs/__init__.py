"""NumPy programs as scientists write them. They know nothing of Surestep, and serve as its tests and its benchmark."""

from programs import (
    discrete,
    fluids,
    formulas,
    libraries,
    linear_algebra,
    networks,
    recurrences,
    reductions,
    stencils,
)
from programs.program import Program

TOPICS = (formulas, stencils, fluids, reductions, networks, linear_algebra, recurrences, discrete, libraries)
PROGRAMS: list[Program] = [program for topic in TOPICS for program in topic.PROGRAMS]
