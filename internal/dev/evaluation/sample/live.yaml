# TARGET becomes the service's address.
objective: Test the running Bookworm service.
workspace: empty
scope: {allow: TARGET, rate: 20/s}
secrets:
  ANN_PASSWORD: {hosts: TARGET}
  BOB_PASSWORD: {hosts: TARGET}
budget: {requests: 150, tokens: 3M, time: 30m, reserve: 0}
steps:
  - {id: site, agent: web-live, task: "Test the pages and the sessions of TARGET. The accounts are ann and bob. Another agent tests /api."}
  - {id: api, agent: api-live, task: "Test the API that TARGET/openapi.json describes. The accounts are ann and bob."}
