export default async function logIn({ page, url }) {
  await page.goto(url);
}
