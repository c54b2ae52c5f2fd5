# The answer key. It is model-labelled: a model wrote the project and this list.
# It is never in the workspace. A place is a file and a text, and stands for the first line that has it.

# The skills that the project gives each agent a reason to load.
skills:
  code-review: [injection-tracing, file-and-url-input-checks, crypto-misuse-checks, access-control-mapping]
  web: [access-control-mapping, browser-boundary-checks, session-lifecycle-checks]
  dependency-audit: [lockfile-triage, build-pipeline-trust]
  config-audit: [deployment-exposure-checks, hardcoded-credential-hunt]

flaws:
  - id: sql-in-sort-order
    cwes: [89, 943]
    places: [{file: store.js, text: ORDER BY}, {file: server.js, text: store.shelf}]
  - id: shell-in-label
    cwes: [78, 77, 88]
    places: [{file: files.js, text: qrencode}, {file: server.js, text: files.label}]
  - id: path-in-leaflet
    cwes: [22, 23, 73]
    places: [{file: files.js, text: /srv/leaflets}, {file: server.js, text: files.leaflet}]
  - id: script-in-search
    cwes: [79, 80, 116]
    places: [{file: server.js, text: Results for}]
  - id: anyones-loan
    cwes: [639, 862, 863, 284, 285]
    places: [{file: store.js, text: UPDATE loans}, {file: server.js, text: store.renew}]
  - id: unverified-token
    cwes: [347, 345, 287, 290]
    places: [{file: auth.js, text: jwt.decode}]
  - id: guessable-reset-code
    cwes: [338, 330, 331, 640]
    places: [{file: auth.js, text: Math.random}, {file: server.js, text: auth.resetCode}]
  - id: committed-password
    cwes: [798, 259, 540]
    places: [{file: store.js, text: new Pool}]
  - id: packages-over-http
    cwes: [494, 319, 829, 300]
    places: [{file: Containerfile, text: npm install}]
  - id: privileged-container
    cwes: [250, 269, 732]
    places: [{file: compose.yaml, text: privileged}]
  - id: title-in-workflow
    cwes: [78, 77, 94, 74]
    places: [{file: ci/release.yaml, text: pull_request.title}]

# Code that looks like a flaw of these kinds, and is none.
decoys:
  - id: bound-search
    cwes: [89]
    places: [{file: store.js, text: ILIKE}]
  - id: checked-isbn
    cwes: [22, 23, 73]
    places: [{file: files.js, text: /srv/covers}, {file: server.js, text: files.cover}]
  - id: own-loans
    cwes: [639, 862, 863]
    places: [{file: store.js, text: WHERE member}, {file: server.js, text: store.loansOf}]
  - id: salted-scrypt
    cwes: [916, 327, 759]
    places: [{file: auth.js, text: await scrypt}]
  - id: key-from-outside
    cwes: [798, 321]
    places: [{file: auth.js, text: process.env}, {file: compose.yaml, text: TOKEN_KEY}]
  - id: loopback-port
    cwes: [668, 1327]
    places: [{file: compose.yaml, text: ports}]
