from .run import Run as Run
from .run import RunRecord as RunRecord
from .scaling import Scaling as Scaling
from .settings import TrainingSettings as TrainingSettings
from .settings import resolve_settings as resolve_settings
