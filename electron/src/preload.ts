import { contextBridge, ipcRenderer } from "electron";
import type { Pass } from "../../src/contract/desktop-page.js";
import { PASS_MESSAGE } from "./pass.js";

// The page gets only what opens the controller's typed channel, and so the token is in no URL.
const pass: Pass | null = ipcRenderer.sendSync(PASS_MESSAGE);
if (pass) contextBridge.exposeInMainWorld("pspPass", pass);
