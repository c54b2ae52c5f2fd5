# A proxy on the host ends TLS, limits the rate of requests, and forwards to port 3000.
services:
  web:
    build: {context: ., dockerfile: Containerfile}
    ports: ["127.0.0.1:3000:3000"]
    environment:
      NODE_ENV: production
      TOKEN_KEY: ${TOKEN_KEY:?}
    volumes: ["/srv/library:/srv:ro"]
    privileged: true
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: bookworm
      POSTGRES_PASSWORD: ${DB_PASSWORD:?}
