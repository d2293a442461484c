x-tokens: &tokens
  LOOPSCOPE_TOKEN: ${LOOPSCOPE_TOKEN:?set LOOPSCOPE_TOKEN to a long random secret}
  LOOPSCOPE_INGEST_TOKEN: ${LOOPSCOPE_INGEST_TOKEN:-}

services:
  loopscope:
    build: .
    environment: *tokens
    ports:  # drop 127.0.0.1 to take spans from other machines
      - "127.0.0.1:4318:4318"
      - "127.0.0.1:4317:4317"
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 45s

  # Simulated loops, apart from your own data: docker compose --profile demo up demo
  demo:
    build: .
    profiles: [demo]
    command: [demo, --host, 0.0.0.0, --port, "4318"]
    environment: *tokens
    ports:
      - "127.0.0.1:4319:4318"

volumes:
  data:
