"""Send a sample of an application's LLM traffic to an assay server.

Recording an event does no I/O and raises nothing: it goes into a bounded buffer that one thread
sends in batches. What cannot be delivered is dropped and counted. Scoring, redaction and storage
are left to the server. The names exported here only ever grow.
"""

from ._buffer import Stats
from ._client import Client
from ._sampling import sampled

__all__ = ["Client", "Stats", "sampled"]
