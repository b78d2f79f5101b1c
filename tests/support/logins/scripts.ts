// What the login pages run. `keep` stores the token that the server issued, and `recall` gives it back.

const DATABASE = `
  const done = (request) => new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });`;

const CIPHER = `
  const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
  const decode = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const keyFrom = (bytes) => crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);`;

export const TOKEN_SCRIPTS = {
  indexeddb: {
    keep: `${DATABASE}
      const opening = indexedDB.open("auth", 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore("users", { keyPath: "id" });
      const db = await done(opening);
      const writing = db.transaction("users", "readwrite");
      writing.objectStore("users").put({ id: "current", token });
      await done(writing);
      db.close();`,
    recall: `${DATABASE}
      if (!(await indexedDB.databases()).some(({ name }) => name === "auth")) return null;
      const db = await done(indexedDB.open("auth"));
      const user = await done(db.transaction("users").objectStore("users").get("current"));
      db.close();
      return user?.token;`,
  },
  "session-storage": {
    keep: `sessionStorage.setItem("token", token);`,
    recall: `return sessionStorage.getItem("token");`,
  },
  "encrypted-local-storage": {
    keep: `${CIPHER}
      const [key, iv] = [32, 12].map((length) => crypto.getRandomValues(new Uint8Array(length)));
      const data = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await keyFrom(key), new TextEncoder().encode(token));
      document.cookie = "cache_key=" + encode(key) + "; Path=/; SameSite=Lax";
      localStorage.setItem("account", JSON.stringify({ iv: encode(iv), data: encode(data) }));`,
    recall: `${CIPHER}
      const key = /cache_key=([^;]+)/.exec(document.cookie)?.[1];
      const account = JSON.parse(localStorage.getItem("account"));
      if (!key || !account) return null;
      const cipher = { name: "AES-GCM", iv: decode(account.iv) };
      return new TextDecoder().decode(await crypto.subtle.decrypt(cipher, await keyFrom(decode(key)), decode(account.data)));`,
  },
};

/** The app's first inline script. With no token it leaves for the login page at once. */
export function appScript(recall: string) {
  return `(async () => { ${recall} })().then(async (token) => {
    if (!token) return location.replace("/login");
    window.user = await (await fetch("/me", { headers: { authorization: token } })).json();
  });`;
}

export function signInScript(keep: string, token: string) {
  return `(async (token) => { ${keep} })(${JSON.stringify(token)}).then(() => location.replace("/app"));`;
}
