from .feature_set import Entry as Entry
from .feature_set import FeatureSet as FeatureSet
from .feature_set import VideoWriter as VideoWriter
from .importer import import_features as import_features
from .recipe import Recipe as Recipe
from .streams import Inventory as Inventory
from .streams import Streams as Streams
from .summary import Summary as Summary
