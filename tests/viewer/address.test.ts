import { expect, test } from "vitest";
import { addressToUrl } from "../../src/viewer/address.js";

const searchUrl = "https://search.test/?q=%s";

test.each([
  ["", "about:blank"],
  [" example.com/a?b ", "https://example.com/a?b"],
  ["http://example.com", "http://example.com/"],
  ["localhost:3000", "http://localhost:3000/"],
  ["127.0.0.1/x", "http://127.0.0.1/x"],
  ["[::1]:80", "http://[::1]/"],
  ["intranet/", "http://intranet/"],
  ["two words", "https://search.test/?q=two%20words"],
  ["3.14", "https://search.test/?q=3.14"],
  ["ada@example.com", "https://search.test/?q=ada%40example.com"],
  ["$& \ud800", "https://search.test/?q=%24%26%20%EF%BF%BD"],
])("%j opens %s", (typed, url) => expect(addressToUrl(typed, { searchUrl })).toBe(url));

test.each(["file:///tmp/x", "FILE:/tmp/x", "chrome://version", "view-source:file:///tmp/x"])(
  "%s is refused",
  (typed) => {
    expect(() => addressToUrl(typed)).toThrow(expect.objectContaining({ code: "address_refused" }));
  },
);

test("pasted script never runs", () => {
  expect(() => addressToUrl("JavaScript:alert(1)")).toThrow("cannot be opened");
});
