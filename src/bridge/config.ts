import { join } from "node:path";
import { badUsage } from "../base/errors.js";
import { serverToken } from "../http/token.js";
import { bridgeVariable, DEFAULT_BRIDGE_PORT, isOn, isTokenText } from "../providers/bridge-settings.js";
import { entryName } from "../store/names.js";
import type { Settings } from "../system/settings.js";
import { type Binding, type BindOptions, chooseBinding } from "./bind.js";
import type { BrowserChoice } from "./browser.js";

const SHORTEST_TOKEN = 16;

export interface BridgeFlags extends BindOptions, BrowserChoice {
  port?: number;
  token?: string;
  /** A file that gets the log too. */
  log?: string;
}

export interface BridgeConfig {
  binding: Binding;
  port: number;
  token: string;
  logFile?: string;
}

/** A flag wins over its variable. */
export async function readConfig(flags: BridgeFlags, settings: Settings): Promise<BridgeConfig> {
  const variable = (name: string): string | undefined => bridgeVariable(settings.env, `HOST_BRIDGE_${name}`);
  const bind = {
    bindHost: flags.bindHost ?? variable("BIND_HOST"),
    allowPublicBind: flags.allowPublicBind || isOn(variable("ALLOW_PUBLIC_BIND")),
    allowHosts: flags.allowHosts,
  };
  const given = flags.token ?? variable("TOKEN");
  return {
    binding: chooseBinding(bind, settings),
    port: flags.port ?? portIn(variable("PORT")),
    token: given === undefined ? await keptToken(flags, settings) : checkToken(given),
    logFile: flags.log ?? variable("LOG"),
  };
}

function portIn(text = String(DEFAULT_BRIDGE_PORT)): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw badUsage("PSP_HOST_BRIDGE_PORT is not a port.", "Set it to a number from 0 to 65535.");
}

function checkToken(token: string): string {
  if (isTokenText(token) && token.length >= SHORTEST_TOKEN) return token;
  throw badUsage(
    `The bridge's token must be at least ${SHORTEST_TOKEN} printable ASCII characters, with no space.`,
    "Leave out --token and PSP_HOST_BRIDGE_TOKEN, and the bridge makes one.",
  );
}

/** It is kept, so that a container's settings outlast a restart. One browser's token opens no other's bridge. */
async function keptToken(choice: BrowserChoice, settings: Settings): Promise<string> {
  const { profile, session, dailyChrome } = choice;
  const owner = entryName([dailyChrome && "daily", profile, session].join("\n"));
  // Without the environment, since a server's API key is not for a container to have.
  return (await serverToken(join("bridge-tokens", owner), { ...settings, env: {} })).token;
}
