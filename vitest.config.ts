import { defineConfig } from "vitest/config";

export default defineConfig({
  // Node 20 has no `await using`, so it is compiled away.
  oxc: { target: "node20" },
  test: {
    include: ["tests/**/*.test.ts"],
    // These need Xvfb, D-Bus, namespaces or POSIX signals.
    exclude: ["**/node_modules/**", ...(process.platform === "linux" ? [] : ["**/*.linux.test.ts"])],
    globalSetup: ["tests/support/build.ts"],
    // Most files start browsers; more than two at once only makes each slower.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
