import { randomBytes } from "node:crypto";
import { startSite } from "../support/site.js";

// Shows all that the browser holds, in the ways that debugging pages and error messages do.
const SHOW = `
const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
const opening = indexedDB.open("db");
opening.onupgradeneeded = () => opening.result.createObjectStore("items");
const items = async () => (await done(opening.readyState === "done" ? indexedDB.open("db") : opening))
  .transaction("items", "readwrite").objectStore("items");
const fresh = () => marker + crypto.randomUUID().replaceAll("-", "");
async function show(heading) {
  const values = [...Object.values(localStorage), ...Object.values(sessionStorage), ...(await done((await items()).getAll())).map((value) => JSON.stringify(value))];
  out.textContent = [heading, ...values.flatMap((value) => [value, encodeURIComponent(value), btoa("x:" + value)])].join(" | ");
  console.error("state", ...values);
}
renew.onclick = async () => {
  const token = fresh();
  localStorage.renewed = JSON.stringify({ auth: { accessToken: fresh() } });
  sessionStorage.tab = token;
  await done((await items()).put({ refreshToken: fresh() }, "renewed"));
  history.replaceState(null, "", "?t=" + token);
  await fetch("/ping?t=" + token);
  await show("Renewed");
};
ask.onclick = () => alert("Your token is " + (localStorage.late = fresh()));
long.value = marker + " horse battery";
short.value = "1234";
show("Shown");`;

/** It shares 127.0.0.1, and so its cookies, with the site that holds the login. */
export async function startCarelessSite(marker: string) {
  const site = await startSite({ hosts: [] }, ({ pathname }, request) => {
    if (pathname === "/report.csv") return { type: "application/octet-stream", body: "a,b" };
    if (pathname !== "/") return { body: "" };
    const issued = `${marker}${randomBytes(8).toString("hex")}`;
    return {
      cookies: [`issued=${issued}; HttpOnly`],
      body: `<title>${issued}</title><h1>Welcome, Ada Lovelace (en-US), to page 1</h1><p>${request.headers.cookie}</p>
        <p id=out></p><button id=renew>Renew</button><button id=ask>Ask</button><a href=/report.csv>Report</a>
        <input aria-label=Search value=kittens><input aria-label=Long id=long type=password>
        <input aria-label=Short id=short type=password placeholder=PIN><input aria-label=File type=file>
        <script>const marker = "${marker}";${SHOW}</script>`,
    };
  });
  return { ...site, url: site.origin("127.0.0.1") };
}
