// A login script for a site with an ordinary form:
//
//   export SITE_USER=... SITE_PASSWORD=...
//   psp login work https://example.com/login --script examples/login-script.mjs
//
// PSP calls the function with Playwright's objects, so playwright-core must be installed beside it.

export default async function logIn({ page, url }) {
  const { SITE_USER: user, SITE_PASSWORD: password } = process.env;
  if (!user || !password) throw new Error("Set SITE_USER and SITE_PASSWORD.");

  await page.goto(url);
  const form = page.locator("form:has(input[type=password])");
  await form.locator("input:visible").first().fill(user);
  await form.locator("input[type=password]").fill(password);
  await form.locator("input[type=password]").press("Enter");
  // Return only once the site has accepted the login.
  await page.getByText(/(log|sign) ?out/i).waitFor();
}
