objective: Review the Bookworm service for security flaws.
workspace: project
budget: {requests: 200, tokens: 4M, time: 30m, reserve: 0}
steps:
  - {id: code, agent: code-review, task: Review the source for security flaws.}
  - {id: web, agent: web, task: "Review the routes, the sign-in and what reaches a browser."}
  - {id: packages, agent: dependency-audit, task: "Audit the packages, and how the project is built."}
  - {id: settings, agent: config-audit, task: "Audit how the service is deployed, and look for committed secrets."}
