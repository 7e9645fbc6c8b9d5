"""From an official download, or from published features, to the papers' tables."""
