FROM node:22-bookworm-slim AS build
WORKDIR /psp
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# tini reaps what a browser leaves behind, and passes SIGTERM on so that browsers are written back.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates chromium chromium-sandbox fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node -m 700 /data
COPY --from=build /psp/package.json /psp/
COPY --from=build /psp/node_modules /psp/node_modules
COPY --from=build /psp/dist /psp/dist
RUN ln -s /psp/dist/cli/main.cjs /usr/local/bin/psp
USER node
ENV NODE_ENV=production PSP_HOME=/data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["node", "-e", "fetch('http://127.0.0.1:3000/health').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "psp"]
CMD ["serve", "--host", "0.0.0.0"]
