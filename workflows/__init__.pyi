from .benchmark.benchmark import run_benchmark as run_benchmark
from .benchmark.plan import plan_experiments as plan_experiments
from .demo import run_demo as run_demo
from .detect import Detector as Detector
from .detection import Detection as Detection
