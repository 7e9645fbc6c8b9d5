from .dataset import FeatureDataset as FeatureDataset
from .training import TrainOptions as TrainOptions
from .training import train_model as train_model
