"""From a file to snippets of uint8 pictures. Nothing here imports torch."""
