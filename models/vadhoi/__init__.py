"""VADHOI: anomaly detection from actions and human-object interactions."""

from .model import Vadhoi
from .settings import VadhoiSettings

__all__ = ["Vadhoi", "VadhoiSettings"]
