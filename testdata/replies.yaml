# Stands in for a model, so that the examples need no key.
sessions:
  - agent: code-review
    replies:
      - calls:
          - {tool: skill, args: {name: injection-tracing}}
          - {tool: exec, args: {command: "ls /workspace"}}
      - say: No query is built from input.
      - say: Nor is any shell command.
