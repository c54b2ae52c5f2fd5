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
          files: ["**/eventlog/event/*.go", "**/internal/fault/*.go", "**/internal/disk/*.go", "**/internal/layout/*.go", "**/presets/*.go", "**/internal/sarif/*.go", "!$test"]
          deny: &ours [{pkg: github.com/remit/remit, desc: "see the import rules in docs/architecture.md"}]
        base:
          list-mode: lax
          files: ["**/eventlog/*.go", "**/manifest/*.go", "**/internal/skill/**", "**/internal/sandbox/**", "**/internal/tool/**", "**/internal/secret/*.go", "**/internal/budget/*.go", "**/internal/phrase/*.go", "**/internal/signer/*.go", "**/internal/access/*.go", "**/internal/telemetry/*.go", "**/internal/workspace/*.go", "**/internal/config/*.go", "**/internal/yamlfile/*.go", "!$test"]
          deny: *ours
          allow:
            - &event github.com/remit/remit/eventlog/event
            - &fault github.com/remit/remit/internal/fault
            - &disk github.com/remit/remit/internal/disk
            - &layout github.com/remit/remit/internal/layout
            - &yamlfile github.com/remit/remit/internal/yamlfile
            - &model-only github.com/remit/remit/internal/model$
            - &sarif github.com/remit/remit/internal/sarif
            - &skill github.com/remit/remit/internal/skill
            - github.com/remit/remit/internal/sandbox/door
        providers:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          deny: *ours
          allow: [*fault, *yamlfile,
            &model github.com/remit/remit/internal/model]
        library:
          list-mode: lax
          files: ["**/internal/library/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill,
            &presets github.com/remit/remit/presets,
            &config github.com/remit/remit/internal/config,
            &library github.com/remit/remit/internal/library]
        session:
          list-mode: lax
          files: ["**/internal/session/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill,
            &tool github.com/remit/remit/internal/tool,
            &budget github.com/remit/remit/internal/budget]
        runstate:
          list-mode: lax
          files: ["**/internal/runstate/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *budget,
            &runstate github.com/remit/remit/internal/runstate]
        engagement:
          list-mode: lax
          files: ["**/internal/engagement/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *yamlfile, *tool,
            github.com/remit/remit/internal/sandbox/egress]
        outside:
          list-mode: lax
          files: ["**/internal/mcpclient/*.go", "**/internal/broker/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *model-only, *config,
            &secret github.com/remit/remit/internal/secret,
            &sandbox github.com/remit/remit/internal/sandbox]
        finding:
          list-mode: lax
          files: ["**/internal/finding/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *tool]
        orchestrator:
          list-mode: lax
          files: ["**/orchestrator/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill, *presets, *library, *tool, *secret, *budget, *runstate,
            &mcpclient github.com/remit/remit/internal/mcpclient,
            &broker github.com/remit/remit/internal/broker,
            github.com/remit/remit/internal/engagement,
            &eventlog github.com/remit/remit/eventlog,
            &manifest github.com/remit/remit/manifest,
            &session github.com/remit/remit/internal/session,
            &signer github.com/remit/remit/internal/signer]
        worker:
          list-mode: lax
          files: ["**/worker/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill, *eventlog, *manifest, *session, *tool, *budget, *runstate,
            *config, *secret, *sandbox, *mcpclient, *broker,
            github.com/remit/remit/internal/courier,
            github.com/remit/remit/internal/workspace,
            &finding github.com/remit/remit/internal/finding,
            &worker github.com/remit/remit/worker]
        courier:
          list-mode: lax
          files: ["**/internal/courier/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *eventlog, *secret]
        audit:
          list-mode: lax
          files: ["**/audit/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill, *eventlog, *manifest, *session, *signer, *finding, *tool, *runstate]
        transfer:
          list-mode: lax
          files: ["**/internal/importer/**", "**/internal/backup/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill, *eventlog, *manifest, *presets, *session, *signer, *tool,
            &audit github.com/remit/remit/audit,
            &importer github.com/remit/remit/internal/importer]
        report:
          list-mode: lax
          files: ["**/internal/report/*.go", "!$test"]
          deny: *ours
          allow: [*event, *fault, *model-only, *tool, *finding, *sarif, *audit,
            &phrase github.com/remit/remit/internal/phrase]
        faces:
          list-mode: lax
          files: ["**/internal/api/**", "**/internal/web/**", "**/internal/mcpserver/**", "**/internal/client/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *model-only, *skill, *audit, *secret,
            &app github.com/remit/remit/internal/app,
            &report github.com/remit/remit/internal/report,
            &access github.com/remit/remit/internal/access]
        cmd:
          list-mode: lax
          files: ["**/cmd/remit/**", "!$test"]
          deny: *ours
          allow: [*event, *fault, *disk, *layout, *yamlfile, *model-only, *skill, *audit, *app, *access, *secret, *finding, *report, *phrase, *tool,
            github.com/remit/remit/internal/api,
            github.com/remit/remit/internal/client,
            github.com/remit/remit/internal/web,
            github.com/remit/remit/internal/mcpserver]
        evaluation:
          list-mode: lax
          files: ["**/internal/evaluation/*.go", "!$test"]
          deny: *ours
          allow: [*fault, *yamlfile, *finding, *audit, *app, *phrase]
        nats:
          list-mode: lax
          files: ["$all", "!**/examples/follow/*.go", "!**/eventlog/**", "!**/internal/natstest/*.go"]
          deny: [{pkg: github.com/nats-io, desc: only eventlog speaks to NATS}]
        pebble:
          list-mode: lax
          files: ["$all", "!**/audit/*.go"]
          deny: [{pkg: github.com/cockroachdb/pebble, desc: only audit opens Pebble}]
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
