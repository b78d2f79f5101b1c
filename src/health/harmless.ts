// Words of URLs that do something, start or end a login, or hand out or spend a secret.
const ACTIONS = new RegExp(
  `(?:^|[^a-z])(?:${[
    "(?:log|sign)[ _-]?(?:out|off|in|on|up)|end[_-]?session|exit|quit|register",
    "delete|remove|destroy|revoke|clear|purge|cancel|disable|deactivate|(?:un)?subscribe|leave|disconnect",
    "add|create|new|set|save|update|send|resend|submit|pay|buy|checkout|vote|like|(?:un)?follow|toggle|mark",
    "switch|impersonate|accept|approve|reject|join|invite|activate|download|export|track|collect",
    "callback|cb|confirm(?:ed|ation)?|verify|verification|challenge|consent|reset|magic|redeem|consume|exchange",
    "authori[sz]e|authenticate|oauth2?|oidc|saml2?|sso|acs|mfa|2fa|otp",
    "tokens?|refresh|renew|rotate|nonce|csrf|xsrf|ticket|secrets?|password",
  ].join("|")})(?:$|[^a-z])`,
);
const SECRET_PARAMETER = /code|state|key|sig|auth|sid|sess|jwt|token|hash|pass|pwd/i;

/** Long and mixed, as random strings are and words are not. */
export function looksRandom(text: string): boolean {
  return /[\w+=~-]{32}/.test(text) || (text.match(/[\w+=~-]{16,}/g) ?? []).some((run) => /\d/.test(run));
}

/** Whether a URL looks safe to fetch again and again, and to show. In doubt, it does not. */
export function isHarmless(address: string, secrets: readonly string[]): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, username, password, pathname, search, searchParams, hash } = new URL(address);
  const rest = [pathname, ...searchParams, hash].flat().join(" ");
  const words = rest.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  return (
    /^https?:$/.test(protocol) &&
    username + password === "" &&
    !ACTIONS.test(words) &&
    !looksRandom(rest) &&
    !/[;=]/.test(pathname + hash) &&
    ![...searchParams.keys()].some((name) => SECRET_PARAMETER.test(name)) &&
    !secrets.some((secret) => (rest + search).includes(secret))
  );
}
