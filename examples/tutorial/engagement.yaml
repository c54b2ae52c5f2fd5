objective: Check what the staging site gives away.
workspace: ./site
model: script/replies.yaml   # replace this to use a real model
scope:
  allow: ["http://127.0.0.1:8765/"]
  deny: ["http://127.0.0.1:8765/reset"]
  headers: {X-Engagement: SHOP-17}
  rate: 5/s
secrets:
  ANN_PASSWORD: {hosts: ["127.0.0.1:8765"]}
budget: {requests: 40, time: 2h}
approvals:
  - http: write
steps:
  - {id: site, agent: web-live, task: "Check what the customer ann can reach on http://127.0.0.1:8765/. The login is a form at /login."}
  - {id: report, agent: reporting, task: Sum up the findings for the client., needs: [site]}
