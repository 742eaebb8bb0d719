// Prints the path of GitHub's OpenAPI document.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
console.log(require.resolve("@octokit/openapi/generated/api.github.com.json"));
