import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { href } from "../data/route.js";

interface PageProps {
  title: string;
  /** The list that this page is one of. */
  under?: "Sessions" | "Browsers" | "Runs";
  badge?: ComponentChildren;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, under, badge, lead, actions, children }: PageProps): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · PSP`;
  }, [title]);
  // As after a real page load, the keyboard and a screen reader start from the top.
  useEffect(() => {
    if (!document.activeElement?.closest("main")) heading.current?.focus();
  }, []);
  return (
    <>
      <header class="page-head">
        <div>
          {under && (
            <a class="crumb" href={href(under.toLowerCase())}>
              ‹ {under}
            </a>
          )}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              <bdi>{title}</bdi>
            </h1>
            {badge}
          </div>
          {lead && <p class="muted">{lead}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <header class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}
