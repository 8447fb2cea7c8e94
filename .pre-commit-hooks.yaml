- id: antidrift
  name: antidrift pre-commit gate
  description: Stops a commit that holds a .env file or a secret.
  entry: antidrift gate pre-commit --pre-commit-framework
  language: python
  require_serial: true
  always_run: true
  stages: [pre-commit]
- id: antidrift-commit-message
  name: antidrift commit message
  description: Checks for a conventional commit message, where the repository uses them.
  entry: antidrift gate pre-commit --only commit-message --message-file
  language: python
  stages: [commit-msg]
