objective: Check what the staging site gives away.
workspace: ./site
model: script/replies.yaml   # replace this to use a real model
scope:
  allow: ["127.0.0.1:8765"]
  rate: 5/s
budget: {requests: 40, time: 2h}
approvals:
  - http: write
steps:
  - {id: site, agent: web, task: "Check http://127.0.0.1:8765/ for exposed files and missing headers."}
  - {id: report, agent: reporting, task: Sum up the findings for the client., needs: [site]}
