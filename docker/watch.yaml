# VAD_OUT=/path/to/found docker compose -f docker/watch.yaml up --detach
# VAD_OUT holds cameras.toml, and secrets.env the variables that it names. User 1000 must be able to write there.
services:
  watch:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: vad-pipeline
    entrypoint: [vad-watch, --out, /out]
    command: []
    env_file: ${VAD_OUT:?set VAD_OUT to the folder for the findings}/secrets.env
    environment:
      TZ: ${TZ:-UTC}
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    volumes:
      - ${VAD_OUT}:/out
      - cache:/cache

volumes:
  cache:
