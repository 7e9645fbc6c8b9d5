#!/usr/bin/env bash
# Builds the Dockerfile with buildah, which needs no Docker engine. In the image, as user 1000, it then runs a miniature
# benchmark, stops it with SIGTERM and resumes it. Run it as root, after `make test` has made .venv.
#
#   docker/check.sh              on the real base image
#   docker/check.sh --stand-in   where no registry can be reached: on Debian's Python, by debootstrap
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'rm -rf "$scratch"' EXIT
buildah() { command buildah --root "$scratch/storage" --runroot "$scratch/state" "$@"; }

volumes=()
if [[ ${1:-} == --stand-in ]]; then
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$scratch/base" >/dev/null
  certificates=/etc/ssl/certs/ca-certificates.crt
  cp "$certificates" "$scratch/base$certificates"
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$scratch/base" /
  buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin --env "PIP_CERT=$certificates" \
    --env "SSL_CERT_FILE=$certificates" --env "PIP_FIND_LINKS=${PIP_FIND_LINKS:-}" "$base"
  buildah commit --quiet --rm "$base" "docker.io/library/$(awk '/^FROM/ {print $2; exit}' docker/Dockerfile)"
  [[ -d ${PIP_FIND_LINKS:-} ]] && volumes=(--volume "$PIP_FIND_LINKS:$PIP_FIND_LINKS:ro")
fi
buildah build --quiet --pull=missing --format docker "${volumes[@]}" --file docker/Dockerfile --tag vad-pipeline .
container=$(buildah from --pull=never vad-pipeline)
# Buildah may mount its own empty volumes over ours.
buildah config --volume /data- --volume /out- --volume /cache- "$container"
setting() { buildah inspect --type image --format "{{index .OCIv1.Config.$1 0}}" vad-pipeline; }

.venv/bin/python -c "
import pathlib, sys, tests.support.downloads
tests.support.downloads.ucf_crime(pathlib.Path(sys.argv[1]))" "$scratch/data"
mkdir "$scratch/out"  # As root, as Docker makes a folder that is missing.
install --directory --mode 1777 "$scratch/cache"
inside=(buildah --root "$scratch/storage" --runroot "$scratch/state" run
  --volume "$scratch/data:/data:ro" --volume "$scratch/out:/out" --volume "$scratch/cache:/cache")
for name in $(compgen -e HF_HUB_); do inside+=(--env "$name=${!name}"); done
command "${inside[@]}" --user 0 "$container" claim-output 1000
[[ $(command "${inside[@]}" "$container" id -u) == 1000 ]]

job=("$container" "$(setting Entrypoint)" ucf-crime /data --out /out --model rtfm:timm/resnet18.a1_in1k:60
  --crops 1 --seeds 2)
command "${inside[@]}" "${job[@]}" >"$scratch/first.log" 2>&1 &
until compgen -G "$scratch/out/runs/*/seed-1/unfinished.json" >/dev/null; do
  kill -0 $! || { cat "$scratch/first.log"; exit 1; }
  sleep 0.1
done
pkill -TERM --euid 1000 --full "python3 .*vad-benchmark ucf-crime /data"
wait $! && status=0 || status=$?
cat "$scratch/first.log"
[[ $status == 143 && ! -e $scratch/out/results.csv ]]

command "${inside[@]}" "${job[@]}" 2>&1 | tee "$scratch/second.log"
grep --quiet "seed-0 holds this run already" "$scratch/second.log"
[[ $(stat --format %u "$scratch/out/results.csv") == 1000 ]]
echo "The image builds, runs as user 1000, stops on SIGTERM and resumes."
