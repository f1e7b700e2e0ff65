export type { Source } from "./connection/driver.js";
export { Corral } from "./corral.js";
export { CorralError, CycleError, OriginDownError, TimeoutError, UnreachableError } from "./errors.js";
export { addTags, forKey } from "./scope.js";
export { isOrdinary } from "./settings.js";
export type { Codec, FetchOptions, Logger, Options } from "./settings.js";
