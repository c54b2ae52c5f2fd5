# yaml-language-server: $schema=../internal/engagement/engagement.schema.json
# Copy the hosts, the dates and the rate from the signed rules of engagement.
objective: Check the staging site's sessions and headers against its code.
scope:
  allow: ["staging.shop.example:443", "*.staging.shop.example:443"]
  deny: ["admin.staging.shop.example", "payments.staging.shop.example", "https://staging.shop.example/reset"]
  headers: {X-Engagement: SHOP-17}
  rate: 5/s
  window: {from: 2027-03-01, until: 2027-03-05, days: Mon-Fri, hours: "09:00-17:00", zone: Europe/Berlin}
budget:
  tokens: 2M
  time: 3h
  per_delegation: {requests: 150}
approvals:
  timeout: 30m
  require:
    - http: write
steps:
  - id: code
    agent: code-review
    task: Describe how sessions are made, renewed and ended, and list what to confirm on the live site.
  - id: site
    agent: web-live
    task: Confirm those points on https://staging.shop.example, and review its cookies and headers. Change no data.
    needs: [code]
  - id: report
    agent: reporting
    task: Write up the findings, keeping what was confirmed live apart from what was only read.
    after: [code, site]
