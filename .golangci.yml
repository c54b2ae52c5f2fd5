version: "2"
run:
  timeout: 10m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, modernize, nilerr, nolintlint, revive, testifylint, unconvert, unparam, usetesting]
  settings:
    depguard:
      # Each layer is denied all of Remit, and then allowed what it may import.
      rules:
        bottom:
          list-mode: lax
          files: ["**/eventlog/event/*.go", "**/internal/base/fault/*.go", "**/internal/base/disk/*.go", "**/internal/base/layout/*.go", "**/presets/*.go", "**/internal/record/sarif/*.go", "!$test"]
          deny: &ours [{pkg: github.com/remit/remit, desc: "see the import rules in docs/architecture.md"}]
        base:
          list-mode: lax
          files: ["**/eventlog/*.go", "**/manifest/*.go", "**/internal/base/**", "**/internal/skill/**", "**/internal/sandbox/**", "**/internal/secret/*.go", "**/internal/run/tool/**", "**/internal/run/budget/*.go", "**/internal/record/signer/*.go", "**/internal/record/telemetry/*.go", "**/internal/home/access/*.go", "**/internal/home/workspace/*.go", "**/internal/home/config/*.go", "!$test"]
          deny: *ours
          allow: [
            &eventlog-event github.com/remit/remit/eventlog/event,
            &base github.com/remit/remit/internal/base,
            &model-only github.com/remit/remit/internal/model$,
            &skill github.com/remit/remit/internal/skill,
            &record-sarif github.com/remit/remit/internal/record/sarif,
            &secret-only github.com/remit/remit/internal/secret$,
            &sandbox-hostpipe github.com/remit/remit/internal/sandbox/hostpipe,
            github.com/remit/remit/eventlog/internal/segment,
            github.com/remit/remit/internal/sandbox/egress]
        providers:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          deny: *ours
          allow: [*base,
            &model github.com/remit/remit/internal/model]
        library:
          list-mode: lax
          files: ["**/internal/library/**", "!**/internal/library/replica/**", "!**/internal/library/withdrawal/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill,
            &run-tool github.com/remit/remit/internal/run/tool,
            &presets github.com/remit/remit/presets,
            &home-config github.com/remit/remit/internal/home/config,
            &library github.com/remit/remit/internal/library]
        on-the-log:
          list-mode: lax
          files: ["**/internal/library/replica/**", "**/internal/library/withdrawal/**", "**/internal/secret/relay/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill,
            &eventlog github.com/remit/remit/eventlog, *home-config,
            &library-store github.com/remit/remit/internal/library/store,
            &secret github.com/remit/remit/internal/secret]
        folds:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *run-tool,
            &run-finding github.com/remit/remit/internal/run/finding,
            &run-budget github.com/remit/remit/internal/run/budget]
        engagement:
          list-mode: lax
          files: ["**/internal/engagement/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *run-tool,
            &sandbox-egress github.com/remit/remit/internal/sandbox/egress, *secret-only]
        external:
          list-mode: lax
          files: ["**/internal/external/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *home-config, *secret,
            &sandbox github.com/remit/remit/internal/sandbox]
        orchestrator:
          list-mode: lax
          files: ["**/orchestrator/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog,
            &manifest github.com/remit/remit/manifest, *presets,
            &run github.com/remit/remit/internal/run, *library,
            &external github.com/remit/remit/internal/external,
            &engagement github.com/remit/remit/internal/engagement, *secret,
            &record-signer github.com/remit/remit/internal/record/signer]
        worker:
          list-mode: lax
          files: ["**/worker/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog, *manifest,
            &worker github.com/remit/remit/worker, *run, *external, *secret, *sandbox, *home-config,
            &home-workspace github.com/remit/remit/internal/home/workspace,
            &library-withdrawal github.com/remit/remit/internal/library/withdrawal]
        audit:
          list-mode: lax
          files: ["**/audit/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog, *manifest, *run, *record-signer,
            github.com/remit/remit/internal/record/stamp]
        record:
          list-mode: lax
          files: ["**/internal/record/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog, *manifest, *presets,
            &audit github.com/remit/remit/audit, *run,
            &record github.com/remit/remit/internal/record, *library-withdrawal]
        home:
          list-mode: lax
          files: ["**/internal/home/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *skill, *eventlog, *manifest, *audit,
            &orchestrator github.com/remit/remit/orchestrator, *worker,
            &fixtures github.com/remit/remit/fixtures,
            &home github.com/remit/remit/internal/home, *record, *library, *model, *sandbox, *secret, *external, *engagement, *run-finding]
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *skill, *eventlog, *audit, *orchestrator, *home, *record, *library, *model, *secret, *engagement,
            &run-traffic github.com/remit/remit/internal/run/traffic]
        frontend:
          list-mode: lax
          files: ["**/internal/frontend/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog, *audit, *orchestrator,
            &service github.com/remit/remit/internal/service, *home, *record, *library, *secret, *run-tool, *run-traffic, *run-finding]
        cmd:
          list-mode: lax
          files: ["**/cmd/remit/**", "!$test"]
          deny: *ours
          allow: [*eventlog-event, *base, *model-only, *skill, *eventlog, *audit,
            &frontend github.com/remit/remit/internal/frontend, *service, *home, *record, *library, *secret, *engagement, *run-finding]
        nats:
          list-mode: lax
          files: ["$all", "!**/examples/follow/*.go", "!**/eventlog/**", "!**/internal/dev/natstest/*.go"]
          deny: [{pkg: github.com/nats-io, desc: only eventlog speaks to NATS}]
        pebble:
          list-mode: lax
          files: ["$all", "!**/internal/record/index/*.go"]
          deny: [{pkg: github.com/cockroachdb/pebble, desc: only the index opens Pebble}]
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint: {require-explanation: true, require-specific: true}
    testifylint:
      disable: [require-error]
  exclusions:
    rules:
      # A deferred Close is of something only read, or already closed and checked.
      - {linters: [errcheck], source: '^\s*defer .*\.Close\(\)$'}
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
