# VAD_DATA=/path/to/UCF-Crime VAD_OUT=/path/to/results docker compose -f docker/compose.yaml up
services:
  benchmark:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: vad-pipeline
    command: ["${VAD_DATASET:-ucf-crime}", /data, --out, /out, --device, cuda]
    user: "${VAD_USER:-1000}"
    init: true
    shm_size: 8gb
    stop_grace_period: 30s
    volumes:
      - ${VAD_DATA:?set VAD_DATA to the folder of the download}:/data:ro
      - ${VAD_OUT:?set VAD_OUT to a folder that the user can write to}:/out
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
