import { contextBridge, ipcRenderer } from "electron";
import type { WindowCredentials } from "../../src/contract/desktop-page.js";
import { CREDENTIALS_MESSAGE } from "./ipc.js";

// The page gets only what opens the controller's typed channel, and so the token is in no URL.
const credentials: WindowCredentials | null = ipcRenderer.sendSync(CREDENTIALS_MESSAGE);
if (credentials) contextBridge.exposeInMainWorld("pspCredentials", credentials);
