# The tool on PostgreSQL, behind Caddy, which gets its own TLS certificate. See docs/administrators.md.
name: lti-grader

x-tool: &tool
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  depends_on:
    database: { condition: service_healthy }
  environment:
    LTI_GRADER_URL: https://${DOMAIN:?set DOMAIN in deploy/.env}
    LTI_GRADER_SECRET: ${SECRET:?set SECRET in deploy/.env}
    LTI_GRADER_DATABASE_URL: postgresql://grader:${DATABASE_PASSWORD:?set DATABASE_PASSWORD in deploy/.env}@database/grader
    LTI_GRADER_METRICS_TOKEN: ${METRICS_TOKEN:-}
    LTI_GRADER_ALLOW_LMS_API: ${ALLOW_LMS_API:-false}
    LTI_GRADER_LMS_FILE_HOSTS: ${LMS_FILE_HOSTS:-}
    LTI_GRADER_LEGACY_ENCODING: ${LEGACY_ENCODING:-}
    LTI_GRADER_SANDBOX_PACKAGES: ${SANDBOX_PACKAGES:-}
    LTI_GRADER_SESSION_HOURS: ${SESSION_HOURS:-}
    LTI_GRADER_LOG_LEVEL: ${LOG_LEVEL:-}

services:
  web:
    <<: *tool
    command: [web, --host, 0.0.0.0]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s

  worker:
    <<: *tool
    command: [worker, --queue, quick, --queue, platform]

  trainer:
    <<: *tool
    command: [worker, --queue, slow]

  marker:
    <<: *tool
    command: [worker, --queue, marking]
    # Docker's default profiles forbid the namespaces and mounts that bubblewrap builds the sandbox from.
    security_opt: [seccomp=unconfined, apparmor=unconfined]

  database:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: grader
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, grader]
      interval: 3s
      retries: 20

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN}
      UPSTREAM: web:8000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  database:
  certificates:
