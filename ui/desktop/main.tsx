import { render } from "preact";
import { credentialsIn, type WindowCredentials } from "../../src/contract/desktop-page.js";
import { App } from "./app.js";
import { Stopped } from "./content/status.js";
import { connect } from "./state/channel.js";
import "./styles/base.css";
import "./styles/tabs.css";
import "./styles/toolbar.css";
import "./styles/content.css";
import "./styles/popups.css";
import "./styles/profile.css";

// Electron hands them over through its preload script.
const credentials =
  (globalThis as { pspCredentials?: WindowCredentials }).pspCredentials ?? credentialsIn(location.hash);

render(
  credentials ? (
    <App controller={connect(credentials)} />
  ) : (
    <Stopped title="This address is not complete">
      <p>Open the whole address that psp desktop printed, with the part after #.</p>
    </Stopped>
  ),
  document.body,
);

addEventListener("hashchange", () => location.reload());
// The local browser's own menu, zoom and drop would act on this page and not on the remote one.
addEventListener(
  "contextmenu",
  (event) => event.target instanceof HTMLInputElement || event.preventDefault(),
);
addEventListener("wheel", (event) => event.ctrlKey && event.preventDefault(), { passive: false });
for (const type of ["dragover", "drop"] as const)
  addEventListener(type, (event) => event.target instanceof HTMLInputElement || event.preventDefault());
