from .calibration import Calibration as Calibration
from .folder import OtherRunError as OtherRunError
from .folder import RunFolder as RunFolder
from .record import RunRecord as RunRecord
from .run import Run as Run
from .scaling import Scaling as Scaling
from .settings import TrainingSettings as TrainingSettings
from .settings import resolve_settings as resolve_settings
