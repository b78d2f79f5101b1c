/** The one IPC message: the preload asks for its window's credentials. */
export const CREDENTIALS_MESSAGE = "psp:credentials";
