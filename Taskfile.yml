version: "3"

tasks:
  default:
    silent: true
    cmds: [./task --list]

  build:
    desc: Build the static binary ./remit
    env: {CGO_ENABLED: "0"}
    cmds: [go build -o remit ./cmd/remit]

  release:
    desc: Build the archives, Debian packages and checksums into dist/ (TARGETS="linux/amd64 darwin/arm64")
    cmds: ["sh tools/release.sh dist {{.TARGETS | default \"linux/amd64 linux/arm64 darwin/amd64 darwin/arm64\"}}"]

  test:
    desc: Run every test, and all but the longest with the race detector
    deps: [packages]
    cmds:
      - task: '{{if .CLI_ARGS}}test-some{{else}}test-all{{end}}'

  test-some:
    internal: true
    cmds: ["go test -race -timeout 20m {{.CLI_ARGS}}"]

  test-all:
    internal: true
    deps: [test-raced, test-long, test-oracle]

  test-raced:
    internal: true
    # Four packages at once, since some mostly wait.
    cmds: ["go test -race -p 4 -timeout 20m -skip '^TestCrashAtEveryAppend$' ./..."]

  test-long:
    internal: true
    # It starts thousands of commands, and each start of a raced binary is slow.
    cmds: ["go test -timeout 20m -run '^TestCrashAtEveryAppend$' ./internal/home/runner"]

  test-oracle:
    internal: true
    cmds: ["go -C internal/model/oracle test ./..."]

  packages:
    desc: Install the system packages that the tests use, if any is missing
    cmds: [sh tools/packages.sh]

  lint:
    desc: Type-check for Linux and macOS, and run golangci-lint
    cmds:
      - go vet ./...
      - go -C bench vet -tags nopeers .
      - GOOS=darwin GOARCH=arm64 go vet ./eventlog/... ./internal/sandbox/... ./internal/base/disk/... ./internal/home/workspace/... ./worker/internal/...
      - '"$(go -C tools/lint tool -n golangci-lint)" run ./...'
      - 'lint="$(go -C tools/lint tool -n golangci-lint)" && cd internal/model/oracle && "$lint" run ./...'
      - task: lint-web

  lint-web:
    desc: Type-check and lint the browser code, and check that its bundle is current (needs Node 20)
    deps: [web-tools]
    dir: tools/web
    cmds: [npm run --silent lint]

  web:
    desc: Bundle the browser code into the assets that the program embeds (needs Node 20)
    deps: [web-tools]
    dir: tools/web
    cmds: [npm run --silent bundle]

  web-tools:
    internal: true
    run: once
    dir: tools/web
    status: [test node_modules/.package-lock.json -nt package-lock.json]
    cmds: [npm ci --no-audit --no-fund]

  baselines:
    desc: Record the Go API, the OpenAPI description and the generated parts of the manual anew
    env: {RECORD: "1"}
    cmds: ["go test ./internal/dev/doctest ./internal/frontend/api ./cmd/remit ./eventlog/event ./internal/model ./internal/skill/scan -run '^TestBaseline' -count 1"]

  fixtures:
    desc: Write a home and an export into a folder of fixtures/ that has an engagement.yaml (TO=format2)
    requires: {vars: [TO]}
    deps: [packages]
    cmds: ["go test ./cmd/remit -run '^TestWriteFixtures$' -count 1 -fixtures {{.TO}}"]

  exports:
    desc: Write anew the sound and altered exports that the three verifiers are tested on
    deps: [packages]
    cmds: ["go test ./internal/home/runner -run '^TestWriteExports$' -count 1 -exports"]

  limits:
    desc: Go just past each limit of docs/limits.md, those that are costly to reach too
    deps: [packages]
    env: {COSTLY: "1"}
    cmds: ["go test ./... -p 1 -run '^TestJustPastEachLimit' -count 1 -timeout 30m -v"]

  soak:
    desc: Kill runs at random moments, damage the log's files, and check what survives (KILLS=500, DAMAGES=1000, SEED=1)
    deps: [packages]
    cmds:
      - go test ./cmd/remit -run '^TestSoak$' -count 1 -timeout 2h -v -kills {{.KILLS | default 500}} -seed {{.SEED | default 1}}
      - go test ./internal/home/runner -run '^TestOneFaultCostsNoRun$' -count 1 -timeout 2h -damages {{.DAMAGES | default 1000}} -seed {{.SEED | default 1}}

  cluster:
    desc: Run the demo on three NATS servers, two Remit servers and three workers (-- -stay keeps them running)
    cmds: ["go run ./internal/dev/clustertest {{.CLI_ARGS}}"]

  faults:
    desc: Kill, pause and cut off the nodes of that cluster while it works (DELEGATIONS=1000, ROUNDS=3, SEED=1)
    deps: [packages]
    cmds: ["go test ./internal/dev/clustertest -run '^TestFaults$' -count 1 -timeout 2h -v -lease 12s -delegations {{.DELEGATIONS | default 1000}} -rounds {{.ROUNDS | default 3}} -seed {{.SEED | default 1}}"]

  smoke:
    desc: Run Remit with real weights, through Ollama and llama.cpp or on MODEL=PROVIDER/NAME (WORKSPACE=DIR)
    deps: [build]
    cmds:
      - >-
        go test ./internal/dev/smoke -count 1 -timeout 2h -v -remit {{joinPath .ROOT_DIR "remit" | q}}
        {{with .MODEL}}-model {{q .}}{{end}} {{with .WORKSPACE}}-workspace "$(cd {{q .}} && pwd || echo {{q .}})"{{end}} {{.CLI_ARGS}}

  eval:
    desc: Score the built-in agents on a sample project, with the model in REMIT_MODEL
    cmds: [go run ./internal/dev/evaluation]

  bench:
    desc: Run the benchmarks of docs/performance.md and of the library (BENCH=Step)
    env: {CGO_ENABLED: "0"}
    deps: [packages]
    cmds:
      - go test ./internal/home/runner ./internal/library ./internal/skill/search ./cmd/remit -p 1 -run '^$' -bench {{.BENCH | default "."}} -count 3
      - go test ./internal/frontend/web -run '^$' -bench {{.BENCH | default "."}} -benchtime 20x
      - go test ./internal/dev/clustertest -run '^$' -bench {{.BENCH | default "."}} -benchtime 5x

  compare:
    desc: Measure Remit beside its peers and at scale (./task compare -- -help)
    env: {CGO_ENABLED: "0"}
    deps: [build]
    cmds:
      - go -C bench build -o ../.cache/bench .
      - .cache/bench -remit ./remit {{.CLI_ARGS}}
