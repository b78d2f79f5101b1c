import { playwright, runBody } from "./body.mjs";

const path = process.env.PSP_STORAGE_STATE;
const api = await playwright.request.newContext({ storageState: path });
await runBody({ api, path });
await api.storageState({ path });
await api.dispose();
