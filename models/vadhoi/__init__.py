"""VADHOI: anomaly detection from actions and human-object interactions."""

from .model import Vadhoi, VadhoiSettings

__all__ = ["Vadhoi", "VadhoiSettings"]
