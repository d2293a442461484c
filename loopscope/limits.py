"""How much one piece of input may hold. docs/operation.md states each."""

MAX_BODY_BYTES = 32 * 2**20  # as sent
MAX_UNZIPPED_BYTES = 64 * 2**20
MAX_API_BODY_BYTES = 16 * 2**20  # for the routes that take no spans
MAX_SPANS_PER_REQUEST = 250_000
MAX_ATTRIBUTES = 10_000  # OpenInference spends several on each message of a long conversation
MAX_NESTING = 24  # of arrays and maps in one attribute
MAX_STEPS = 100_000  # in one line of a run log
