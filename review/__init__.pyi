from .learning import learn_from_verdicts as learn_from_verdicts
from .search import Search as Search
from .verdicts import export_manifest as export_manifest
from .verdicts import read_verdicts as read_verdicts
