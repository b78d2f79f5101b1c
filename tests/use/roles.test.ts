import { expect, test } from "vitest";
import { leaseAll, releaseAll } from "../../src/checkout/lease-all.js";
import { startWorld } from "./support.js";

const POOL = { tag: "pool" };
const options = { purpose: "test", waitMs: 30_000 };

test("tests that each want two accounts of one pool do not wait for each other for ever", async () => {
  using world = await startWorld();
  for (const name of ["ada", "bob"]) await world.store(name, name, { tags: ["pool"] });
  const turns = [1, 2].map(async () => {
    const leases = await leaseAll([POOL, POOL], options, world.host);
    await releaseAll(leases);
    return leases.map(({ lease }) => lease.name).sort();
  });
  expect(await Promise.all(turns)).toEqual(Array(2).fill(["ada", "bob"]));
  await expect(leaseAll([POOL, POOL, POOL], options, world.host)).rejects.toThrow("more roles than");
});
