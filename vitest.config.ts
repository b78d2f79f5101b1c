import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// These need Xvfb, D-Bus, namespaces or POSIX signals.
const exclude = ["**/node_modules/**", ...(process.platform === "linux" ? [] : ["**/*.linux.test.ts"])];
// Their site measures real time, so they must not share the processor with other tests.
const alone = "tests/**/*.alone.*test.ts";
const patience = { testTimeout: 240_000, hookTimeout: 240_000 };
// Node 20 has no `await using`, so it is compiled away.
const oxc = { target: "node20" };

// Vitest starts with the largest files. These are small and slow, and would end the run on one core.
const SLOW = /(secrets\.linux|adapters\/peers|rotation|parallel\.linux|examples\.linux|roles|window)\.test/;
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(b) - rank(a));
  }
}

export default defineConfig({
  test: {
    globalSetup: ["tests/support/build.ts"],
    sequence: { sequencer: SlowFirst },
    projects: [
      // Files often wait on a browser or a timer, so it takes four to keep two cores busy.
      {
        oxc,
        test: {
          name: "main",
          include: ["tests/**/*.test.ts"],
          exclude: [...exclude, alone],
          maxWorkers: 4,
          // A worker loads the source and Playwright once, and not for each file.
          isolate: false,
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
