description: Writes one new skill from a description of what it is for.
prompt: |
  Write the skill that your task describes, as one folder in /output that has the skill's name and holds its SKILL.md.
  Put nothing else in /output. End by saying what the skill is called and what it does.
skills: [skill-creator]
