"""Bounds on sizes and measurements, and on what is kept of them."""

MAX_INPUT_BYTES = 1e21
"""Of a job or a vertex. It keeps every price within what a planning problem can hold."""
MAX_IMPORT_BYTES = 16 * 2**20
MAX_IMPORT_SAMPLES = 200_000
MAX_IMPORT_PROFILES = 2_000
MAX_PROFILES = 20_000
"""For each tenant. Past it, those that were updated longest ago make room."""
MAX_NAME_LENGTH = 300
MAX_SAMPLES = 96
"""For each operator and device."""
MAX_SET_ASIDE = 8
MAX_RUNS = 12
"""For each job's code."""
