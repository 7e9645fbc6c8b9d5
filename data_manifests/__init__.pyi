from .benchmarks import benchmark_manifest as benchmark_manifest
from .folder import folder_manifest as folder_manifest
from .manifest import Video as Video
from .manifest import read_manifest as read_manifest
from .manifest import write_manifest as write_manifest
from .names import Names as Names
from .split import in_split as in_split
from .split import with_splits as with_splits
