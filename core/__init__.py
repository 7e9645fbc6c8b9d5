"""What every stage shares."""

import os

# By default torch's threads spin for milliseconds while they wait for each other. Beside a busy process the spinning
# starves the very thread that is awaited, and training collapses. It is read once, when torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
