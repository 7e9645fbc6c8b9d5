from .training import train_model as train_model
