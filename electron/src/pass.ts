/** The one IPC message: the preload asks for its window's `Pass`. */
export const PASS_MESSAGE = "psp:pass";
