# Vantage with a local model. docs/guide/install.md has the commands.
name: vantage

services:
  vantage:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        USER_ID: ${USER_ID:-1000}
    environment:
      OLLAMA_HOST: http://ollama:11434
    # This machine only: the port has no TLS, and its token is as good as a shell in the container.
    ports:
      - 127.0.0.1:7433:7433
    volumes:
      - data:/data
      - ${PROJECT:?set PROJECT to the absolute path of the folder to work in}:/work
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      ollama:
        condition: service_healthy
    restart: unless-stopped

  ollama:
    image: ollama/ollama:0.24.0
    volumes:
      - models:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 10s
    restart: unless-stopped

volumes:
  data:
  models:
