import { defineConfig } from "@playwright/test";
import { findBrowser } from "../../../src/browsers/find.js";
import { readSettings } from "../../../src/system/settings.js";

export default defineConfig({
  testMatch: "*.spec.ts",
  fullyParallel: true,
  outputDir: process.env.RESULTS,
  reporter: "dot",
  timeout: 120_000,
  use: {
    baseURL: process.env.SITE,
    launchOptions: { executablePath: findBrowser(readSettings(process.env)).executable },
  },
});
