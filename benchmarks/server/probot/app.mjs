import { run } from "probot";

run((app) => app.on("pull_request", async () => {}));
