name: std_deploy
version: 1.0.0
description: Tasks that deploy releases from git, check their health, and roll them back.
attribute_schema:
  root: {type: string, pattern: ^/, description: "The folder of releases/, shared/ and current. Every task needs it."}
  repository: {type: string, description: The URL of the application's git repository. A deploy needs it.}
  ref: {type: [string, float], description: "A branch, a tag or a commit's whole id. deploy[REF] outranks it."}
  depth: {type: [int, string], description: "How many commits git fetches. With null, it fetches all history."}
  submodules: {type: bool, description: Whether submodules are exported too.}
  roles: {type: [list, string], description: "The stage's roles to deploy to. With none, it is every host."}
  linked_dirs: {type: list, description: Folders in a release that become links into shared/.}
  linked_files: {type: list, description: Files in a release that become links into shared/. They must be there already.}
  build: {type: [string, list], description: "The command that builds a release, run in it."}
  restart: {type: [string, list], description: "The command that restarts the application, run in the release."}
  health_check: {type: [string, list], description: "The command that succeeds if the application is healthy, run in the release."}
  drain: {type: [string, list], description: "In a rolling deploy, the command that takes the host out of service and waits for its requests to end."}
  undrain: {type: [string, list], description: "In a rolling deploy, the command that puts the host back in service once it is healthy."}
  environment: {type: map, description: "Variables for those commands, and for git."}
  health_retries: {type: [int, string], description: How many further attempts the health check gets.}
  health_delay: {type: [float, string], description: The pause between those attempts.}
  health_timeout: {type: [float, string], description: The limit on each attempt.}
  keep_releases: {type: int, description: How many good releases stay.}
