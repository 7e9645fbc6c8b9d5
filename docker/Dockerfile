# torch's wheels bring the CUDA 13 libraries, and NVIDIA's container runtime brings the driver.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/docker/install.sh /source /opt/vad

FROM python:3.11-slim-bookworm
# torch.compile builds its CUDA launchers with a C compiler. Debian drops superseded versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --no-create-home --home-dir /cache vad \
    && install --directory --owner vad --mode 1777 /cache /out
COPY --from=build /opt/vad /opt/vad
COPY docker/claim-output /usr/bin/
ENV PATH=/opt/vad/bin:$PATH \
    HOME=/cache \
    USER=vad \
    TORCHINDUCTOR_CACHE_DIR=/cache/inductor \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PYTHONUNBUFFERED=1
USER 1000
WORKDIR /out
VOLUME ["/data", "/cache", "/out"]
ENTRYPOINT ["vad-benchmark"]
CMD ["--help"]
