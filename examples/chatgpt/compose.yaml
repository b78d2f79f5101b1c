# The bridge runs on the host, and Compose does not start it. See README.md.
services:
  connector:
    # No browser is needed in the container. It runs the clone that you installed and built.
    image: node:22-slim
    init: true
    user: ${CONNECTOR_USER:-node}
    working_dir: /psp/examples/chatgpt
    command: ["node", "connector.mjs", "/output/conversations.json"]
    volumes:
      - ../..:/psp:ro
      - .:/output
    environment:
      PSP_HOST_BROWSER_BRIDGE_URL: ${PSP_HOST_BROWSER_BRIDGE_URL:-}
      PSP_HOST_BROWSER_BRIDGE_TOKEN: ${PSP_HOST_BROWSER_BRIDGE_TOKEN:-}
      PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME: ${PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME:-}
      PSP_SERVER_URL: ${PSP_SERVER_URL:-}
      PSP_API_KEY: ${PSP_API_KEY:-}
      CHATGPT_URL: ${CHATGPT_URL:-}
    # Docker Desktop knows this name. On Linux it must be added.
    extra_hosts: ["host.docker.internal:host-gateway"]
