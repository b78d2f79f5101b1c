import { defineConfig } from "vitest/config";

// These need Xvfb, D-Bus, namespaces or POSIX signals.
const exclude = ["**/node_modules/**", ...(process.platform === "linux" ? [] : ["**/*.linux.test.ts"])];
// Their site measures real time, so they must not share the processor with other tests.
const alone = "tests/**/*.alone.*test.ts";
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };
// Node 20 has no `await using`, so it is compiled away.
const oxc = { target: "node20" };

export default defineConfig({
  test: {
    globalSetup: ["tests/support/build.ts"],
    projects: [
      // Most files start browsers; more than two at once only makes each slower.
      {
        oxc,
        test: {
          name: "main",
          include: ["tests/**/*.test.ts"],
          exclude: [...exclude, alone],
          maxWorkers: 2,
          ...patience,
        },
      },
      {
        oxc,
        test: {
          name: "alone",
          include: [alone],
          exclude,
          maxWorkers: 1,
          sequence: { groupOrder: 1 },
          ...patience,
        },
      },
    ],
  },
});
