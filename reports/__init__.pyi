from .detection import write_detection_report as write_detection_report
from .evaluation import EVALUATION as EVALUATION
from .evaluation import save_evaluation as save_evaluation
from .page import write_page as write_page
