// The little of Electron's API that the shell calls, for Node. The test's process sees and drives it by IPC.
import { EventEmitter } from "node:events";
import { join } from "node:path";

const tell = (type, data) => process.send({ type, data });
const windows = [];
let items = [];

export const app = Object.assign(new EventEmitter(), {
  requestSingleInstanceLock: () => true,
  enableSandbox() {},
  whenReady: async () => {},
  getPath: (name) => join(process.env.PSP_HOME, name),
  exit: (status) => process.exit(status),
});
export const dialog = { showErrorBox: (...texts) => console.error(...texts) };
export const screen = {};
export const shell = {};
export const Menu = {
  buildFromTemplate: (template) => template,
  setApplicationMenu(menu) {
    items = menu.flatMap(({ submenu = [] }) => submenu);
  },
};

export class BrowserWindow extends EventEmitter {
  webContents = Object.assign(new EventEmitter(), {
    ipc: new EventEmitter(),
    session: { setPermissionRequestHandler() {}, setPermissionCheckHandler() {} },
    setWindowOpenHandler() {},
  });

  constructor(options) {
    super();
    this.options = options;
    windows.push(this);
  }

  async loadURL(url) {
    const credentialsFor = (senderFrame) => {
      const event = { senderFrame };
      this.webContents.ipc.emit("psp:credentials", event);
      return event.returnValue;
    };
    const { origin } = new URL(url);
    this.webContents.mainFrame = { origin };
    const [credentials, subframes] = [credentialsFor(this.webContents.mainFrame), credentialsFor({ origin })];
    tell("window", { url, options: this.options, credentials, subframes });
  }

  isDestroyed = () => false;
  minimize = () => tell("minimized", true);
  destroy() {}
}

const event = { preventDefault() {} };
process.on("message", ({ key, menu, close }) => {
  const [window] = windows;
  if (key) window.webContents.emit("before-input-event", event, { type: "keyDown", ...key });
  if (menu) items.find(({ label }) => label === menu).click({}, window);
  if (close) window.emit("close", event);
});
