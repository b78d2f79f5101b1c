import { KEY } from "../support/sessions.js";

/** A folder for each release, of what it stored. Its logins are of a local test site. */
export const RELEASES = "tests/fixtures/stored";
export const PASSPHRASE = "the passphrase of a fixture";
export const SETTINGS = { PSP_ENCRYPTION_KEY: KEY, PSP_API_KEY: "the-admin-key-of-a-fixture" };
