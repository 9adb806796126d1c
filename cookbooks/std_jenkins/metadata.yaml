name: std_jenkins
version: 1.0.0
description: Freestyle jobs for a Jenkins that is already installed.
dependencies: {std_base: "~> 1.0"}
attribute_schema:
  jobs:
    type: map
    description: The jobs, by name.
    each: {resource: jenkins_job}
  removed_jobs: {one_of: [ignore, disable, delete], description: What becomes of a job that is no longer in jobs. Deleting takes its builds too.}
  home: {type: string, description: "Jenkins's home, which must exist."}
  owner: {type: [string, int], description: The owner of the jobs' files.}
  group: {type: [string, int], description: The group of the jobs' files.}
