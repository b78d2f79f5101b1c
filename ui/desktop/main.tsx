import { render } from "preact";
import { type Pass, passIn } from "../../src/contract/desktop-page.js";
import { App } from "./app.js";
import { connect } from "./channel.js";
import { Stopped } from "./content/status.js";
import "./styles/base.css";
import "./styles/tabs.css";
import "./styles/toolbar.css";
import "./styles/content.css";
import "./styles/popups.css";
import "./styles/profile.css";

// Electron hands it over through its preload script.
const pass = (globalThis as { pspPass?: Pass }).pspPass ?? passIn(location.hash);

render(
  pass ? (
    <App controller={connect(pass)} />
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
