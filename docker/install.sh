#!/bin/sh
# The image's install step: install.sh SOURCE VENV
set -eu
python3 -m venv "$2"
"$2/bin/pip" install --no-cache-dir --constraint "$1/docker/constraints.txt" "${1}[alerts,ray]"
