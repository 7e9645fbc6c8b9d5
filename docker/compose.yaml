# VAD_DATA=/path/to/UCF-Crime VAD_OUT=/path/to/results docker compose -f docker/compose.yaml up
x-image: &image
  build:
    context: ..
    dockerfile: docker/Dockerfile

services:
  claim-output:
    <<: *image
    entrypoint: [claim-output, "${VAD_USER:-1000}"]
    command: []
    user: "0"
    network_mode: none
    volumes:
      - ${VAD_OUT:?set VAD_OUT to the folder for the results}:/out

  benchmark:
    <<: *image
    image: vad-pipeline
    depends_on:
      claim-output:
        condition: service_completed_successfully
    command: ["${VAD_DATASET:-ucf-crime}", /data, --out, /out, --device, cuda]
    user: "${VAD_USER:-1000}"
    init: true
    shm_size: 8gb
    stop_grace_period: 30s
    volumes:
      - ${VAD_DATA:?set VAD_DATA to the folder of the download}:/data:ro
      - ${VAD_OUT:?set VAD_OUT to the folder for the results}:/out
      - cache:/cache
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  cache:
