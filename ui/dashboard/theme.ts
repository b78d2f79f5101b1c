import { useLayoutEffect, useState } from "preact/hooks";

const THEMES = ["system", "light", "dark"] as const;
const STORED = "psp-theme";

/** The chosen theme, which this browser remembers, and the function that moves to the next. */
export function useTheme(): [theme: string, next: () => void] {
  const [theme, setTheme] = useState(stored);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const next = (): void => {
    const chosen = THEMES[THEMES.indexOf(theme) + 1] ?? "system";
    setTheme(chosen);
    localStorage.setItem(STORED, chosen);
  };
  return [theme, next];
}

function stored(): (typeof THEMES)[number] {
  try {
    return THEMES.find((theme) => theme === localStorage.getItem(STORED)) ?? "system";
  } catch {
    // The browser blocks this site's storage.
    return "system";
  }
}
