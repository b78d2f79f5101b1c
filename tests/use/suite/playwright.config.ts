import { defineConfig } from "@playwright/test";

export default defineConfig({
  testMatch: "*.spec.ts",
  fullyParallel: true,
  outputDir: process.env.RESULTS,
  reporter: "dot",
  timeout: 120_000,
  use: {
    baseURL: process.env.SITE,
    launchOptions: { executablePath: process.env.HEADLESS_SHELL },
  },
});
