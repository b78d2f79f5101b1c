export { PspError } from "./base/errors.js";
