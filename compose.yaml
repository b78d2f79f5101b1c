# The three secrets come from the environment or from .env: see docs/team.md.
services:
  psp:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PSP_DATABASE_URL: postgres://psp:${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}@postgres/psp
      PSP_API_KEY: ${PSP_API_KEY:?make the admin key with openssl rand -hex 32}
      PSP_ENCRYPTION_KEY: ${PSP_ENCRYPTION_KEY:?make one with openssl rand -base64 32}
    # Plain HTTP, so only on this machine. Put a TLS proxy in front of it for a team.
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - psp:/data
    shm_size: 1gb
    # Time to write every browser back.
    stop_grace_period: 2m
    # Docker's default profile forbids the user namespaces that Chromium's own sandbox is made of.
    security_opt:
      - seccomp=unconfined

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: psp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=psp]
      interval: 5s
      retries: 12

volumes:
  psp:
  postgres:
