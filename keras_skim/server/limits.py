"""What one worker takes on. The limits of a single request's body are in `network/wire.py`."""

THREADS = 4  # That read at once. About a quarter of a read is Python, where threads take turns.
CONNECTIONS = 1000
HEAD_BYTES = 64 * 1024  # Of one request: its line, its headers and the framing of its chunks.
BUFFERED_BYTES = 16 * 1024 * 1024  # Of all the bodies that have arrived and have no answer yet.
WAITING_COST = 1_000_000  # The most microseconds of others' reading that a request waits for.
WAITING_TEXTS = 64  # With an LLM, the most texts of others that it waits for.

ARRIVAL_SECONDS = 10  # For a whole request, from the connection or from its first byte.
IDLE_SECONDS = 30
DELIVERY_SECONDS = 120  # For the client to take its answer, which may be the skim file.
SHUTDOWN_SECONDS = 25
RETRY_AFTER_SECONDS = 1
