/**
 * The size of a soak or a matrix: `short` in `npm test`, and `full` in `npm run test:long`, which runs
 * every test file that imports this.
 */
export const sized = <T>({ short, full }: { short: T; full: T }) => (process.env.TEST_LONG ? full : short);
